"""JIT code, named through perf maps. Each test has a /tmp of its own, where its maps are left."""

import shutil
from pathlib import Path

import pytest

from harness.machine import ARM64
from harness.paths import WORKLOADS
from harness.processes import Word, run
from harness.shapes import THREAD

# The working directory may lie under the old /tmp.
PRIVATE_TMP = 'mount -t tmpfs none /tmp && mkdir -p "$PWD" && mount -c --bind . "$PWD" && exec "$@"'
JAVA_FLAGS = [
    "-XX:+PreserveFramePointer",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:+DumpPerfMapAtExit",
]


@pytest.fixture
def in_container(namespace, tmp_path):
    """Starts a command line in mount and PID namespaces that outlast the command."""
    home = namespace.start(
        *("unshare", "--mount", "--pid", "--fork", "--mount-proc"),
        *("sh", "-c", PRIVATE_TMP, "-", "sh", "-c", "echo ready; exec sleep 600"),
    )
    home.wait_for_output("ready")
    files = f"/proc/{home.inner_pid}/ns"
    enter = ["nsenter", f"--mount={files}/mnt", f"--pid={files}/pid_for_children", "env"]
    shutil.copy(WORKLOADS / "render.js", tmp_path)

    def command(*words: Word) -> list[Word]:
        return [*enter, f"--chdir={tmp_path}", *words]

    return command


@pytest.fixture
def jit(build, tmp_path) -> str:
    # On arm64, what calls code without rules needs a frame pointer, as it has by default.
    run("cp", build("jit.c", *["-fno-omit-frame-pointer"] * ARM64), tmp_path)
    return "./jit"


def test_row_26_growing_map_in_a_container(recorder, namespace, in_container, jit):
    recording = recorder("--no-inline")
    namespace.run(*in_container(jit, 0.15, "growing"))
    stacks = recording.stop().stacks.of("jit").user().through("native_leaf")
    stacks.expect("jit;_start;...;main;growing;run;first app.js:10_[j]|second app.js:20_[j];...")
    assert 0.3 < stacks.share("first app.js:10_[j]") < 0.7


def test_samples_that_wait_for_native_names_keep_their_jit_names(record, in_container, jit):
    stacks = record(*in_container(jit, 0.1, "reused")).stacks.user().through("native_leaf")
    stacks.through("run_earlier").expect("jit;_start;...;run;earlier_[j];native_leaf;...")
    assert stacks.through("later_[j]").total >= 20, stacks


def test_map_written_at_exit_names_earlier_samples(record, in_container, jit):
    stacks = record(*in_container(jit, 0.1, "at-exit")).stacks.user().through("native_leaf")
    stacks.expect("jit;_start;...;run;late_[j];native_leaf;...")


def test_a_stale_map_that_is_written_anew_names_earlier_samples(
    recorder, namespace, in_container, jit
):
    recording = recorder("--no-inline")
    running = namespace.start(*in_container(jit, 0.1, "replaced"))
    recording.process.wait_for_output("older than the process")
    (namespace.cwd / "replace-now").touch()
    running.finish()
    stacks = recording.stop().stacks.user().through("native_leaf")
    stacks.expect("jit;_start;...;run;late_[j];native_leaf;...")


def test_row_26_links_other_owners_and_old_maps_are_refused(recorder, namespace, in_container, jit):
    recording = recorder("--no-inline")
    modes = ["linked", "foreign", "old", "piped"]
    for mode in modes:
        namespace.run(*in_container(jit, 0.06, mode))
    result = recording.stop()
    for mode in modes:
        stacks = result.stacks.through(mode).through("native_leaf")
        stacks.expect(f"jit;_start;...;{mode};run;[jit]*;native_leaf;...")
    for reason in ("a symbolic link", "another user", "older than", "not a regular file"):
        assert result.stderr.count(reason) == 1


@pytest.mark.needs("node")
def test_node_server(record, in_container):
    command = ["node", "--perf-basic-prof", "--no-log", "render.js", 0.6]
    stacks = record(*in_container(*command), options=["--no-inline"]).stacks.user()
    rendering = stacks.through("render render.js:9_[j]")
    assert rendering.total > 0.1 * stacks.total, stacks
    rendering.expect(
        "*;_start;...;uv_run|*SpinEventLoop*;...;render render.js:9_[j];...", share=0.95
    )


@pytest.mark.needs("node")
def test_node_without_its_flag_gets_a_notice(record, in_container):
    result = record(*in_container("node", "render.js", 0.2), options=["--no-inline"])
    assert result.stderr.count("--perf-basic-prof") == 1


@pytest.mark.needs("java", "javac")
def test_java_program(record, in_container, tmp_path: Path):
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", tmp_path, WORKLOADS / "Packer.java")
    compiled = ["-Xcomp", "-XX:-Inline", "-XX:CompileOnly=Packer,java.util.zip.Deflater::*"]
    command = ["java", *JAVA_FLAGS, *compiled, "-cp", ".", "Packer", 0.3]
    stacks = record(*in_container(*command), options=["--no-inline"]).stacks.user()
    stacks.through("deflate").expect(
        f"java;{THREAD};...;Packer.main_[j];Packer.work_[j];Packer.pack_[j];...;"
        "Java_java_util_zip_Deflater_deflateBytesBytes;...;deflate;...",
        share=0.95,
    )
