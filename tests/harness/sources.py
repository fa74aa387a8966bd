"""Finding the lines that the comments in a workload mark."""

from pathlib import Path


def position(source: Path, marker: str) -> str:
    """As --line-numbers spells it: `(/path/file.c:12)`."""
    lines = source.read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if marker in line]
    return f"({source}:{number})"
