"""Frames that `read_csv` has plainly misread. They would be fitted, and give nonsense."""

import numpy as np

from .._array.device import Host
from .frames import NUMERIC, Frame
from .levels import is_float, is_missing

_SEPARATORS = {";": "';'", "\t": r"'\t'", "|": "'|'", ",": "','", " ": r"r'\s+'"}
_SKIP = "If the file has a title above its header, pass skiprows to read_csv"
_TOP_ROWS = 6  # in which a header is looked for
_PROBED_ROWS = 40
_MOST_COLUMNS = 50  # that are probed


def require_cells_in_place(frame: Frame) -> None:
    """Refuse a frame whose lines were not split, or whose header stands among its rows."""
    kinds = frame.kinds()[:_MOST_COLUMNS]
    rows = np.arange(min(frame.shape[0], _PROBED_ROWS))
    texts = {j: frame.distinct(j, rows).cells for j, kind in enumerate(kinds) if kind == "values"}
    _require_split_lines(frame, texts)
    if texts:
        _require_header_on_top(
            frame, np.array(list(texts.values())), sum(x in NUMERIC for x in kinds)
        )


def _require_split_lines(frame: Frame, texts: dict[int, Host]) -> None:
    """Decimal commas split such lines too. pandas then makes an index of all but the last piece."""
    if frame.shape[1] > 1:
        return
    name = str(frame.labels[0])
    lines = [str(x) for x in texts.get(0, ()) if not is_missing(x)]
    for separator, written in _SEPARATORS.items():
        count = name.count(separator)
        is_like_name = 2 * sum(x.count(separator) == count for x in lines) > len(lines)
        if count and (
            is_like_name or (separator in ";\t|" and (lines or frame.n_index_levels > 0))
        ):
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
    """Refuse a first or last row that is the sum of the others, in most columns of numbers."""
    if len(X) < 8 or not columns:
        return
    usual = np.fmax.reduce(np.abs(X[1:-1][:_PROBED_ROWS, columns[:_MOST_COLUMNS]].astype(float)))
    for row, place in ((-1, "last"), (0, "first")):
        own = X[row, columns[:_MOST_COLUMNS]].astype(float)
        large = np.flatnonzero(np.abs(own) > usual)
        if not len(large):
            continue
        others = np.array([np.nansum(X[:, columns[i]], dtype=float) for i in large]) - own[large]
        n_sums = np.count_nonzero(np.isclose(own[large], others, rtol=1e-3) & (usual[large] > 0))
        if n_sums and 2 * n_sums >= len(large) and 4 * n_sums >= np.count_nonzero(own == own):
            raise ValueError(
                f"The {place} row of X holds the totals of the others, and would pass for a "
                "group. Drop it, as with skipfooter=1 in read_csv."
            )
