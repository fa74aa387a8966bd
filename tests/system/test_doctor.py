"""`flamed doctor` on this host, and on processes with known faults."""

import re

import pytest

from harness.paths import WORKLOADS
from harness.processes import run

pytestmark = pytest.mark.root

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def findings(output: str, verdict: str, subject: str) -> str:
    """The text and fixes of such findings, unwrapped."""
    lines = re.sub(r"\n +", " ", output).splitlines()
    return "\n".join(line for line in lines if line.split()[:2] == [verdict, subject])


@pytest.fixture(autouse=True)
def no_daemon(monkeypatch, tmp_path):
    monkeypatch.setenv("FLAMED_SOCKET", str(tmp_path / "none.sock"))


@pytest.fixture
def examine(flamed, namespace):
    def examine_one(*command, warm_up=0.02, options=()):
        process = namespace.start(*command)
        process.wait_for_cpu(warm_up)
        return namespace.run(flamed, "doctor", "-p", process.inner_pid, "-d", 0.5, *options).stdout

    return examine_one


def test_a_working_host(flamed, namespace):
    output = namespace.run(flamed, "doctor").stdout
    for subject in ("kernel", "BTF", "sampler"):
        assert findings(output, "ok", subject), output
    assert "PID namespace" in findings(output, "note", "scope")
    assert "systemctl start flamed" in findings(output, "note", "daemon")


def test_without_privilege(public_flamed):
    output = run(*NOBODY, public_flamed, "doctor", status=1).stdout
    assert "sudo" in findings(output, "problem", "privileges")
    assert not findings(output, "ok", "sampler")


def test_without_btf(flamed, namespace):
    namespace.run("mount", "-t", "tmpfs", "none", "/sys/kernel/btf")
    output = namespace.run(flamed, "doctor", status=1).stdout
    assert "CONFIG_DEBUG_INFO_BTF" in findings(output, "problem", "BTF")


def test_a_named_socket_must_answer(flamed, namespace):
    output = namespace.run(flamed, "doctor", "--socket", "absent.sock", status=1).stdout
    assert "absent.sock" in findings(output, "problem", "daemon")


def test_an_unknown_pid(flamed, namespace):
    result = namespace.run(flamed, "doctor", "-p", 99999, status=1)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert "99999" in result.stderr


def test_a_healthy_process(examine, build):
    output = examine(build("spin.c"), 60)
    assert findings(output, "ok", "stacks"), output
    assert not findings(output, "warning", "names"), output


def test_a_sleeping_process(flamed, namespace):
    output = namespace.run(flamed, "doctor", "-p", 1, "-d", "50ms").stdout
    assert "not on a sampled CPU" in findings(output, "warning", "samples")


def test_a_stripped_program_and_the_fix_that_is_named(examine, build, tmp_path):
    program, stripped = build("spin.c", "-Wl,--build-id"), tmp_path / "stripped"
    run("strip", "-o", stripped, program)
    advice = findings(examine(stripped, 60), "warning", "names")
    assert f"{stripped} is stripped" in advice

    debug_file = tmp_path / "debug" / re.search(r"/usr/lib/debug/(\S+)", advice)[1]
    run("install", "-D", program, debug_file)
    output = examine(stripped, 60, options=["--debug-dir", tmp_path / "debug"])
    assert findings(output, "ok", "samples")
    assert not findings(output, "warning", "names"), output


def test_truncation_names_its_reason(examine, build):
    advice = findings(examine(build("recursion.c"), 60, 5000), "warning", "stacks")
    assert "deeper than flamed follows" in advice


@pytest.mark.needs("node")
def test_node_needs_its_flag(examine):
    script = ["-e", "function hot() { for (let i = 0; i < 1e6; i++); } for (;;) hot()"]
    advice = findings(examine("node", *script, warm_up=0.3), "warning", "names")
    assert "--perf-basic-prof" in advice


@pytest.mark.needs("/usr/bin/python3")
def test_python(examine):
    output = examine("/usr/bin/python3", WORKLOADS / "guest_load.py", 60, warm_up=0.1)
    assert findings(output, "ok", "python"), output


@pytest.mark.parametrize("option", ["--event=wall", "--span-of=main", "--sample-times"])
def test_the_options_for_what_a_profile_holds_are_refused(flamed, option):
    assert "unknown option" in run(flamed, "doctor", option, status=2).stderr
