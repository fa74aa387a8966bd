"""Checks that includes point one way, as docs/architecture.md describes."""

import re
import sys
from pathlib import Path

# What each folder of daemon/ may include. It may also include whatever those may.
USES: dict[str, list[str]] = {
    "base": [],
    "profile": ["base"],
    "format": ["profile"],
    "view": ["format"],
    "history": ["format"],
    "binary": ["base"],
    "runtime": ["binary"],
    "probe": ["binary"],
    "process": ["base"],
    "capture": ["base"],
    "sandbox": ["runtime", "probe", "process"],
    "pipeline": ["capture", "sandbox", "profile"],
    "service": ["pipeline", "history", "view"],
    "doctor": ["capture", "runtime", "profile"],
    "cli": ["service", "doctor"],
    "net": ["cli"],
}
INCLUDE = re.compile(r'\s*#\s*include\s+"([^"/]+)/')


def reachable(module: str) -> set[str]:
    return {module}.union(*(reachable(used) for used in USES[module]))


def faults(path: Path) -> list[str]:
    """`path` is relative to the top of the repository."""
    module = path.parts[1] if path.parts[0] == "daemon" else None
    if module is not None and module not in USES:
        return [f"{path}: daemon/{module} has no place among the layers in tests/lint/layers.py"]
    # bpf/ and include/ are compiled for the kernel too, so they use nothing from daemon/.
    forbidden = {*USES, ".."} - (reachable(module) if module else set())
    return [
        f"{path}:{number}: {module or path.parts[0]} may not include from {match[1]}/"
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (match := INCLUDE.match(line)) and match[1] in forbidden
    ]


if __name__ == "__main__":
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name))]
    print(*found, sep="\n")
    sys.exit(bool(found))
