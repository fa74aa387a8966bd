"""The Python package, as pip installs it."""

import shutil
import sys

import pytest

from harness.paths import ROOT
from harness.processes import run
from harness.pythons import SCRIPTS
from harness.spans import record_spans

pytestmark = pytest.mark.needs("gcc")


def test_functions_blocks_generators_and_tasks(namespace, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "packaging/python", source)
    offline = ["--no-index", "--no-build-isolation", "--no-cache-dir", "--no-compile"]
    strict = {"CFLAGS": "-Wall -Wextra -Werror"}
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, source, env=strict)

    command = [sys.executable, SCRIPTS / "signposts.py"]
    run(*command, env={"PYTHONPATH": site})
    spans, _ = record_spans(namespace, "--", *command, env={"PYTHONPATH": site})
    assert spans.counts() == {
        "Model.predict": 100,
        "tokenize": 100,
        "load": 1,
        "tokens": 1,
        "stream": 2,
        "serve": 3,
        "shared": 3,
        "queued": 1,
    }
    assert spans.report()["events"] == [{"name": "tokenized", "count": 100}]
    serve = spans.by_name()["serve"]
    assert serve["min_ns"] > 19e6
    assert [(each["name"], each["count"]) for each in serve["nested"]] == [("shared", 3)]

    timeline = [each for each in spans.timeline() if "args" in each]
    arguments = {each["name"]: each["args"] for each in timeline}
    assert arguments["tokenize"]["message"] == "café ?"
    assert arguments["load"]["end_message"] == "FileNotFoundError"
    assert len({each["args"]["id"] for each in timeline if each["name"] == "serve"}) == 3
