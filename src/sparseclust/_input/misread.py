"""Frames that `read_csv` has plainly misread. They would be fitted, and give nonsense."""

from contextlib import suppress
from itertools import product

import numpy as np

from .._array.device import Host
from .frames import NUMERIC, Frame
from .levels import is_float, is_missing

_SEPARATORS = {";": "';'", "\t": r"'\t'", "|": "'|'", ",": "','", " ": r"r'\s+'"}
_SKIP = "If the file has a title above its header, pass skiprows to read_csv"
_TOP_ROWS = 6  # in which a header is looked for
_PROBED_ROWS = 40
_FEW_PIECES = 4  # that commas in the names cut a header into
_MOST_COLUMNS = 50  # that are probed


def require_cells_in_place(frame: Frame) -> None:
    """Refuse a frame whose lines were not split, or whose header stands among its rows."""
    kinds = frame.kinds()[:_MOST_COLUMNS]
    rows = np.arange(min(frame.shape[0], _PROBED_ROWS))
    texts = {}
    for j in (j for j, kind in enumerate(kinds) if kind == "values"):
        with suppress(TypeError):  # on cells that are collections
            texts[j] = frame.distinct(j, rows).cells
    _require_split_lines(frame, texts)
    if texts:
        _require_header_on_top(
            frame, np.array(list(texts.values())), sum(x in NUMERIC for x in kinds)
        )


def _require_split_lines(frame: Frame, texts: dict[int, Host]) -> None:
    """Decimal commas split such lines too. pandas then makes an index of all but the last piece."""
    is_alone = frame.shape[1] == 1
    for (j, label), (separator, written) in product(
        enumerate(frame.labels[:_FEW_PIECES]), _SEPARATORS.items()
    ):
        name = str(label)
        count = name.count(separator)
        lines = [str(x) for x in texts.get(j, ()) if not is_missing(x)]
        is_like_name = 2 * sum(x.count(separator) == count for x in lines) > len(lines)
        is_rare = separator in ";\t|" and frame.shape[1] <= _FEW_PIECES
        # A comma in some name has cut the header, but not at the places where it cuts the lines.
        is_cut = is_rare and (count > 1 or is_alone) and (lines or frame.n_index_levels or j)
        if count and (is_cut or (is_alone and is_like_name)):
            raise ValueError(
                f"Column {name!r:.60} holds whole lines of a file that has another separator. Pass "
                f"sep={written} to read_csv, and decimal=',' if it has decimal commas."
            )


def _require_header_on_top(frame: Frame, cells: Host, n_numeric: int) -> None:
    """Take the first cells (columns, rows) of the columns of text."""
    is_known = ~np.vectorize(is_missing)(cells)
    is_word = is_known & ~np.vectorize(lambda x: is_float(str(x).replace(",", ".")))(cells)
    below = np.s_[:, _TOP_ROWS:]
    are_numbers = ~is_word[below].any(axis=1) & is_known[below].any(axis=1)
    # Under a title without separators, pandas makes an index of all columns but the last.
    is_indexed = frame.shape[1] == 1 and frame.n_index_levels > 0
    for row in range(min(_TOP_ROWS, cells.shape[1])):
        words = set(map(str, cells[are_numbers & is_word[:, row], row]))
        if len(words) > max((are_numbers.sum() + n_numeric) / 2, not is_indexed):
            raise ValueError(
                f"The header of X seems to stand in its row {row}, with names such as "
                f"{min(words)!r:.40} above numbers. {_SKIP}; if it has a row of units, skip that."
            )
    if is_indexed and frame.n_index_levels > 1:
        raise ValueError(
            f"X has the one column {frame.labels[0]!r:.60}, and all others in its index. {_SKIP}."
        )


def require_no_totals(X: Host, columns: list[int]) -> None:
    """Refuse a row that is the sum of the others: the first, or one above the footnotes."""
    columns = columns[:_MOST_COLUMNS]
    if len(X) < 2 * _TOP_ROWS or not columns:
        return
    usual = np.fmax.reduce(np.abs(X[1:-_TOP_ROWS][:_PROBED_ROWS, columns].astype(float)))
    rows = np.r_[0, len(X) - _TOP_ROWS : len(X)]
    own = X[rows][:, columns].astype(float)
    is_large = (np.abs(own) > usual) & (usual > 0)
    sums = [
        np.nansum(X[:, j], dtype=float) if x else np.nan
        for j, x in zip(columns, is_large.any(axis=0), strict=True)
    ]
    n_sums = (is_large & np.isclose(own, sums - own, rtol=1e-3)).sum(axis=1)
    is_total = (
        (n_sums > 0)
        & (2 * n_sums >= is_large.sum(axis=1))
        & (4 * n_sums >= (own == own).sum(axis=1))
    )
    if is_total.any():
        row = rows[is_total][0]
        place = "The last row" if row == len(X) - 1 else f"Row {row}"
        raise ValueError(
            f"{place} of X holds the totals of the others, and would pass for a group. Drop it, as "
            "with skipfooter in read_csv."
        )
