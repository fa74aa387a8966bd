"""The table of CPython layouts and the line decoders, against each version itself."""

from harness.paths import ROOT
from harness.processes import run
from harness.pythons import SCRIPTS, each, need_headers

RUNTIME = ROOT / "daemon" / "runtime"
PROJECT = [f"-I{ROOT}/daemon", f"-I{ROOT}/include", RUNTIME / "cpython_layout.c"]


@each(every_origin=True)
def test_layout_agrees_with_the_headers(build, python):
    need_headers(python)
    headers = [f"-I{python.headers}", f"-I{python.headers}/internal/mimalloc"]
    program = build("python/headers.c", "-O0", *headers, *PROJECT)

    members = [line.rsplit(maxsplit=2) for line in run(program).stdout.splitlines()]
    assert len(members) >= 28
    assert [member for member in members if member[1] != member[2]] == []


@each()
def test_lines_agree_with_the_interpreter(build, python, tmp_path):
    base = [ROOT / "daemon" / "base" / f"{name}.c" for name in ("alloc", "buffer", "log", "text")]
    sources = [*PROJECT, RUNTIME / "cpython_lines.c", *base]
    program = build("python/decode_lines.c", "-D_GNU_SOURCE", *sources)

    expected = run(python.path, SCRIPTS / "line_tables.py", tmp_path / "tables").stdout
    with (tmp_path / "tables").open("rb") as tables:
        actual = run(program, stdin=tables).stdout
    assert expected.count("\n") > 400
    assert actual.splitlines() == expected.splitlines()
