"""Splitting a build of spin.c into a stripped program and its debug file."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.processes import run
from harness.stacks import Stacks

NAMED = "*;...;main;outer;inner;..."
UNNAMED = "*;...;[*+0x*];[*+0x*];..."


@dataclass
class Split:
    stripped: Path
    debug_file: Path
    build_id: str

    def install(self, directory: Path) -> Path:
        """Moves the debug file to where its build-id says that it belongs."""
        path = directory / ".build-id" / self.build_id[:2] / f"{self.build_id[2:]}.debug"
        path.parent.mkdir(parents=True)
        return Path(shutil.move(self.debug_file, path))


def split(program: Path, directory: Path, *, link: bool = False) -> Split:
    directory.mkdir(exist_ok=True)
    stripped, debug_file = directory / program.name, directory / "symbols"
    run("objcopy", "--only-keep-debug", program, debug_file)
    debug_file.chmod(0o644)
    linking = [f"--add-gnu-debuglink={debug_file}"] if link else []
    run("objcopy", "--strip-all", *linking, program, stripped)
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)
    return Split(stripped, debug_file, found[1] if found else "")


def own_frames(stacks: Stacks, comm: str) -> Stacks:
    """Leaves out the samples in the loader and in libc."""
    return stacks.of(comm).user().without("_[i]").matching(NAMED, UNNAMED)
