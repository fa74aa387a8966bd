"""The README's first command."""

from harness.paths import ROOT
from harness.processes import wait_until


def test_demo_draws_both_loads_and_ends_them(namespace, tmp_path):
    result = namespace.run(ROOT / "tests" / "demo", 3, "a folder")

    svg = tmp_path / "a folder" / "flamed.svg"
    assert f"file://{svg}\n" in result.stdout
    assert "index_batch" in svg.read_text()
    assert "handle_request" in svg.read_text()
    wait_until(
        lambda: namespace.run("ps", "-e", "-o", "comm=").stdout.split() == ["cat", "ps"],
        "the load to end",
    )
