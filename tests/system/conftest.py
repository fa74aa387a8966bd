"""Fixtures for the system tests. What they hand out is defined in tests/harness."""

import contextlib
import fcntl
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from harness.cgroups import own_slice
from harness.compiler import compile_workload, default_compiler
from harness.namespace import Namespace
from harness.needs import need_root, need_tools
from harness.paths import FLAMED
from harness.processes import Process, Word
from harness.recording import Recorder, Recording
from harness.stacks import Stacks


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("root"):
        need_root()
    for marker in item.iter_markers("needs"):
        need_tools(*marker.args)


@pytest.fixture(autouse=True)
def _take_turns(request: pytest.FixtureRequest) -> Iterator[None]:
    """A test marked `alone` waits for the other workers, and holds the gate so none overtakes."""
    directory = request.getfixturevalue("tmp_path_factory").getbasetemp()
    shared = directory.parent if hasattr(request.config, "workerinput") else directory
    with (shared / "gate").open("a") as gate, (shared / "turn").open("a") as turn:
        fcntl.flock(gate, fcntl.LOCK_EX)
        alone = request.node.get_closest_marker("alone")
        fcntl.flock(turn, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        fcntl.flock(gate, fcntl.LOCK_UN)
        yield
        fcntl.flock(turn, fcntl.LOCK_UN)


@contextlib.contextmanager
def _public_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="flamed-test-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def flamed() -> Path:
    """The executable under test: build/flamed, or $FLAMED."""
    assert FLAMED.exists(), f"{FLAMED} is missing: run make"
    return FLAMED


@pytest.fixture
def public_path() -> Iterator[Path]:
    """Like tmp_path, but other users can reach it, and it is short enough to hold a socket."""
    with _public_directory() as path:
        yield path


@pytest.fixture
def public_flamed(flamed: Path, public_path: Path) -> Path:
    """A copy of the executable that other users can run, wherever the checkout is."""
    return Path(shutil.copy(flamed, public_path))


@pytest.fixture(scope="session")
def build() -> Iterator[Callable[..., Path]]:
    """build("shares.c", *flags, cc="clang", name="other"): see compile_workload."""
    with _public_directory() as directory:

        def build_one(source: str | Path, *flags: Word, cc: str = "", name: str = "") -> Path:
            need_tools(cc or default_compiler(source))
            return compile_workload(directory, source, *flags, cc=cc, name=name)

        yield build_one


# These two take public_path so that their programs have ended before it is removed.
@pytest.fixture
def start(public_path: Path) -> Iterator[Callable[..., Process]]:
    """start(*command) runs a Process in the background until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *command, **options: stack.enter_context(Process(*command, **options))


@pytest.fixture
def cgroups() -> Iterator[Path]:
    """A slice of our own in the v2 hierarchy. Ask for it before `namespace`, which empties it."""
    with own_slice() as top:
        yield top


@pytest.fixture
def namespace(tmp_path: Path, public_path: Path) -> Iterator[Namespace]:
    """Fresh PID and mount namespaces, whose programs start in tmp_path."""
    need_root()
    with Namespace(tmp_path) as made:
        yield made


@pytest.fixture
def record(flamed: Path, namespace: Namespace) -> Callable[..., Recording]:
    """record(*command, options=["-F", 99], status=0, env={}) records a command to its end."""

    def record_one(
        *command: Word, options: Sequence[Word] = (), status: int = 0, **more: Any
    ) -> Recording:
        return Recorder(namespace, *options, "--", *command, **more).finish(status)

    return record_one


@pytest.fixture
def recorder(flamed: Path, namespace: Namespace) -> Callable[..., Recorder]:
    """recorder(*options) starts recording `namespace`, and returns once it is sampling."""
    return lambda *options, **more: Recorder(namespace, *options, **more).wait_until_sampling()


@pytest.fixture
def stacks_of(record: Callable[..., Recording]) -> Callable[..., Stacks]:
    """stacks_of(*command) is its stacks, with one frame for each call: nothing inlined."""
    return lambda *command, **more: record(*command, options=["--no-inline"], **more).stacks


@pytest.fixture
def twins(build: Callable[..., Path]) -> Callable[..., list[Path]]:
    """Builds a workload as `alpha` and `omega`, which differ only in calling INNER in_NAME.

    Their code lies at the same addresses, so nothing but the file tells their frames apart.
    """
    return lambda source="spin.c", *flags: [
        build(source, f"-DINNER=in_{name}", "-no-pie", *flags, name=name)
        for name in ("alpha", "omega")
    ]
