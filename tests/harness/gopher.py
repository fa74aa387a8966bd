"""Building the Go workload."""

import os
from pathlib import Path

from harness.paths import WORKLOADS
from harness.processes import run


def build_gopher(
    directory: Path, *linker_flags: str, mode: str = "exe", cgo: bool = True, package: str = "."
) -> Path:
    program = directory / "gopher"
    options = ["-buildvcs=false", f"-buildmode={mode}", f"-ldflags={' '.join(linker_flags)}"]
    env = {"CGO_ENABLED": str(int(cgo)), "CC": "gcc"}
    if "HOME" not in os.environ:
        env["GOCACHE"] = str(directory.parent / "go-cache")
    run("go", "build", *options, "-o", program, package, cwd=WORKLOADS / "go", env=env)
    return program
