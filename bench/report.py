"""Markdown tables and the description of the machine, for every benchmark."""

import os
import platform
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        cells = [f"{x:.3f}" if isinstance(x, float) else str(x) for x in row]
        cells = ["" if x == "nan" else x for x in cells] + [""] * (len(headings) - len(cells))
        print(f"| {' | '.join(cells)} |", flush=True)


def print_machine() -> None:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn"))
    print(f"{next(names, platform.processor())}, {os.cpu_count()} cores; {packages}")
