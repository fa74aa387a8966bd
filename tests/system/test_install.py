"""`make install`, and the manual pages that it installs."""

import re

import pytest

from harness import manual
from harness.paths import FLAMED, ROOT
from harness.processes import run

PAGES = ROOT / "packaging/man"
MAKE = ["make", "-C", ROOT, "--old-file=all", f"BUILD={FLAMED.parent}"]

pytestmark = pytest.mark.needs("scdoc")


def sections(page: str) -> dict[str, str]:
    parts = re.split(r"^#+ (.*)\n", (PAGES / page).read_text(), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def options_in(section: str) -> set[manual.Option]:
    found = re.findall(r"^(?:\*(-\w)\*, )?\*(--[\w-]+)\*(?: _\S+)?$", section, re.MULTILINE)
    return {manual.Option(name, letter) for letter, name in found}


def test_install_stays_under_the_prefix_and_uninstall_undoes_it(tmp_path):
    stage = tmp_path / "a stage"
    places = [f"DESTDIR={stage}", "PREFIX=/opt/tools"]
    run(*MAKE, "install", *places, umask=0o077)

    prefix = stage / "opt/tools"
    files = [path for path in stage.rglob("*") if path.is_file()]
    assert all(path.is_relative_to(prefix) and path.stat().st_mode & 0o004 for path in files)
    assert run(prefix / "bin/flamed", "--version").stdout.startswith("flamed ")
    unit = (prefix / "lib/systemd/system/flamed.service").read_text()
    assert "\nExecStart=/opt/tools/bin/flamed daemon\n" in unit
    assert {"flamed.1", "flamed.conf.5", "_flamed"} <= {path.name for path in files}

    run(*MAKE, "uninstall", *places)
    assert not [path for path in stage.rglob("*") if path.is_file()]


def test_the_manual_has_exactly_the_options_of_each_command():
    """A command's section lists its own options, and its synopsis names the shared groups."""
    page = sections("flamed.1.scd")
    described = {title.split()[1] for title in page if title.startswith("flamed ")}
    assert described == set(manual.commands())
    for command in described:
        section = page[f"flamed {command}"]
        synopsis = section.strip().split("\n\n")[0]
        groups = [page[name] for name in re.findall(r"\[_([A-Z]+)_\]", synopsis) if name in page]
        listed = options_in("\n".join([section, *groups]))
        if command == "daemon":
            # Its other options are the settings, which have a page of their own.
            assert listed <= manual.options(command)
        else:
            assert listed == manual.options(command), command


def test_the_manual_has_exactly_the_settings():
    text = sections("flamed.conf.5.scd")["SETTINGS"]
    described = set(re.findall(r"^\*([a-z-]+)\* = ", text, re.MULTILINE))
    flags = {option.name.removeprefix("--") for option in manual.options("daemon")}
    only_flags = options_in(sections("flamed.1.scd")["flamed daemon"])
    assert described == flags - {option.name.removeprefix("--") for option in only_flags}


def test_the_example_settings_are_valid_once_uncommented(flamed, tmp_path):
    text, count = re.subn(r"(?m)^#(?=\w)", "", (ROOT / "packaging/flamed.conf").read_text())
    assert count
    (tmp_path / "flamed.conf").write_text(text)
    run(flamed, "daemon", "--check-config", "-c", tmp_path / "flamed.conf")
