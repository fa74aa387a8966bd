"""One guest for each kernel, shared by all the tests: a boot takes longer than most of them."""

import contextlib
import fcntl
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.compiler import compile_workload
from harness.needs import need_root, need_tools
from harness.paths import FLAMED, ROOT, WORKLOADS
from harness.processes import run
from vm.guest import Guest
from vm.image import get_image
from vm.kernels import SERIES, Kernel, Unavailable, get_kernel

# Nothing runs on CPUs 2 and 3 unless a test puts it there.
CPU_ARGUMENTS = ["isolcpus=2", "nohz_full=3", "systemd.cpu_affinity=0,1"]


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    def is_wanted(item: pytest.Item) -> bool:
        marker = item.get_closest_marker("only_on")
        return not marker or item.callspec.params["guest"] in marker.args

    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def package(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The .deb. Install it only in a guest."""
    need_tools("dh", "dpkg-buildpackage", "scdoc")
    with (FLAMED.parent / "deb.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("make", "-C", ROOT, "deb", f"BUILD={FLAMED.parent.relative_to(ROOT)}")
        built = max(FLAMED.parent.glob("flamed_*.deb"), key=lambda path: path.stat().st_mtime)
        return Path(shutil.copy(built, tmp_path_factory.mktemp("package")))


@pytest.fixture(scope="session")
def programs(tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    directory = tmp_path_factory.mktemp("workloads")
    sources = ["spin.c", "bpf_loop.c", "udp_flood.c"]
    compiled = [compile_workload(directory, source) for source in sources]
    return [FLAMED, WORKLOADS / "guest_load.py", *compiled]


def offered_kernels() -> list[Kernel]:
    kernels = []
    for series in SERIES:
        with contextlib.suppress(Unavailable):
            kernels.append(get_kernel(series))
    return kernels


@pytest.fixture(
    scope="session", params=[pytest.param(s, marks=pytest.mark.xdist_group(s)) for s in SERIES]
)
def guest(
    request: pytest.FixtureRequest,
    package: Path,
    programs: list[Path],
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator[Guest]:
    """Has the programs in /opt, and four CPUs, of which 2 is isolated and 3 is nohz_full."""
    need_root()
    try:
        kernel = get_kernel(request.param)
        disk = get_image(offered_kernels(), package)
    except Unavailable as reason:
        pytest.skip(str(reason))
    scratch = tmp_path_factory.mktemp("guest")
    with Guest(kernel, disk, scratch, *CPU_ARGUMENTS, "mitigations=off", cpus=4) as booted:
        assert booted.output("uname -r").startswith(f"{request.param}.")
        for program in programs:
            booted.put(program, f"/opt/{program.name}")
        yield booted
