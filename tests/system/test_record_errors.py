"""A wrong call or a missing prerequisite gets one clear message and the right exit status."""

import re

import pytest

from harness.processes import run

FAILURE, WRONG_CALL = 1, 2
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs"]


def expect_one_message(result, pattern):
    assert re.findall(r"^\w+:", result.stderr, re.MULTILINE) == ["flamed:"], result.stderr
    assert re.search(pattern, result.stderr), result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [
        ("--no-such-flag", "--no-such-flag"),
        ("--com sh", "--com'"),
        ("-F", "-F needs a value"),
        ("-F 0", "'0'"),
        ("-F fast", "'fast'"),
        ("-d 10parsecs", "10parsecs"),
        ("-d -1", "-1"),
        ("-p twelve", "twelve"),
        ("-p 1,,2", "1,,2|''"),
        ("--cpus 3-1", "3-1"),
        ("--where novalue", "novalue"),
        ("--format gif", "gif"),
        ("-o out.gif", r"out\.gif"),
        ("--", "(?i)command"),
    ],
)
def test_wrong_call(flamed, namespace, tmp_path, arguments, pattern):
    result = namespace.run(flamed, "record", *arguments.split(), status=WRONG_CALL)

    expect_one_message(result, pattern)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "statuses", "pattern"),
    [
        ("-p 99999", {FAILURE}, "99999"),
        ("--cpus 1000", {FAILURE, WRONG_CALL}, "1000"),
        ("-F 2000000000", {FAILURE, WRONG_CALL}, "2000000000"),
        ("-- no-such-program", {127}, "no-such-program"),
        ("-- /etc/passwd", {126}, "/etc/passwd.*[Pp]ermission denied"),
    ],
)
def test_impossible_request(flamed, namespace, tmp_path, arguments, statuses, pattern):
    result = namespace.run(flamed, "record", *arguments.split(), status=None)

    assert result.returncode in statuses, result.stderr
    expect_one_message(result, pattern)
    assert list(tmp_path.iterdir()) == []


def test_missing_privilege(public_flamed, namespace, public_path):
    public_path.chmod(0o777)
    command = [*AS_NOBODY, public_flamed, "record", "-d", 1]
    result = namespace.run(*command, cwd=public_path, status=FAILURE)

    expect_one_message(result, "root|sudo")
    assert list(public_path.iterdir()) == [public_flamed]


def test_root_without_capabilities(flamed, namespace):
    command = ["setpriv", "--bounding-set=-all", flamed, "record", "-d", 1]

    expect_one_message(namespace.run(*command, status=FAILURE), "CAP_|capabilit|flamed doctor")


def test_missing_btf(flamed, namespace):
    # libbpf also looks for a kernel image in these.
    for directory in ("/sys/kernel/btf", "/boot", "/usr/lib/debug", "/usr/lib/modules"):
        namespace.run("sh", "-c", f"[ ! -d {directory} ] || mount -t tmpfs none {directory}")

    expect_one_message(namespace.run(flamed, "record", "-d", 1, status=FAILURE), "BTF")


def test_help_needs_no_privilege(flamed):
    result = run(flamed, "record", "--help")

    assert {"--comm", "--cpus", "--no-inline", "--format"} <= set(result.stdout.split())
    assert result.stderr == ""
