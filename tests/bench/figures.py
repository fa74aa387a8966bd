"""Printing measurements: medians with their spread, in tables, beside their targets."""

import statistics
from collections.abc import Sequence


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def spread(values: Sequence[float], unit: str = "") -> str:
    """`12.1 ms (11.8-13)`: the median, then the least and the greatest."""
    if not values:
        return "-"
    median = f"{number(statistics.median(values))} {unit}".rstrip()
    return median if len(values) == 1 else f"{median} ({number(min(values))}-{number(max(values))})"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, ready for docs/performance.md."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |")


def print_target(what: str, values: Sequence[float], limit: float, unit: str = "") -> None:
    """Says whether the median is within a limit."""
    verdict = "met" if statistics.median(values) <= limit else "MISSED"
    print(f"{verdict}: {what} is {spread(values, unit)}; the target is {limit:g} {unit}".rstrip())
