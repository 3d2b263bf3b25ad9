"""Sizes, rates and figures as people type and read them."""

import re

KIB = 1 << 10
MIB = 1 << 20
LARGEST_SIZE = 1 << 30  # An MPI count is an int.


def parse_size(text: str) -> int:
    """Reads 8, 1k, 64KiB or 4k+1. Multiples are binary."""
    match = re.fullmatch(r"(\d+)(?:([kmg])i?)?b?([+-]\d+)?", text.replace(" ", "").lower())
    if match is None:
        raise ValueError(f"'{text}' is not a size; write it like 8, 1k, 4k+1 or 64m")
    size = (int(match[1]) << {None: 0, "k": 10, "m": 20, "g": 30}[match[2]]) + int(match[3] or 0)
    if not 0 <= size <= LARGEST_SIZE:
        raise ValueError(f"the size '{text}' is outside the range from 0 to 1g")
    return size


def format_size(size: int) -> str:
    for unit, name in ((MIB, "MiB"), (KIB, "KiB")):
        if size >= unit and size % unit <= 1:
            return f"{size // unit} {name}" + (" + 1" if size % unit else "")
    return f"{size:,} B"


def bits_per_second(rate: str) -> float:
    """Reads a link rate in the form that test/hosts takes, such as 2gbit."""
    return float(rate[:-4]) * {"k": 1e3, "m": 1e6, "g": 1e9}[rate[-4]]


def format_figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    if value >= 99.95:
        return f"{value:,.0f}"
    return f"{value:#.3g}" if value >= 0.001 else "0"
