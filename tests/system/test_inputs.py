"""Reading collapsed and pprof files, however they were saved, and refusing other files."""

import gzip
import json
import lzma
import marshal
import re

import pytest

from harness.paths import ROOT
from harness.processes import run

PUBLIC = ROOT.parent / "shared" / "folded"
CLEAN = "app;_start;main;parse row 7\napp;_start;main;火🔥;vfs_read_[k] 2.5\nsh;_start;main 1\n"


def varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def strings(*texts: str) -> bytes:
    return message(*((6, text.encode()) for text in ("", *texts)))


def foreign_pprof(bytes_in_use: int = 4096) -> bytes:
    """Strings first, sparse ids, unpacked lists, an inlined call and a frame without a name."""
    return strings("objects", "count", "space", "bytes", "run", "grow", "/lib/libx.so") + message(
        (1, message((1, 1), (2, 2))),
        (1, message((1, 3), (2, 4))),
        (2, message((1, 70), (1, 1 << 40), (2, 3), (2, bytes_in_use))),
        (3, message((1, 9), (2, 0x7000), (3, 0x9000), (4, 0x1000), (5, 7))),
        (4, message((1, 70), (2, 9), (3, 0x7A20))),
        (4, message((1, 1 << 40), (4, message((1, 22))), (4, message((1, 11))))),
        (5, message((1, 11), (2, 5))),
        (5, message((1, 22), (2, 6))),
    )


# Field by field as docs/flamed.proto has it. Every later release must read this.
VERSION_1 = message(
    (1, message((1, 1), (2, 2))),
    (1, message((1, 3), (2, 4))),
    (2, message((1, b"\2\1"), (2, b"\3" + varint(30_000_000)), (3, message((1, 5), (2, 6))))),
    (2, message((1, b"\1"), (2, b"\1" + varint(10_000_000)), (3, message((1, 5), (2, 6))))),
    (4, message((1, 1), (4, message((1, 1), (2, 12))))),
    (4, message((1, 2), (4, message((1, 2))))),
    (5, message((1, 1), (2, 7), (4, 8))),
    (5, message((1, 2), (2, 9))),
    (9, 1_700_000_000 * 10**9),
    (10, 10 * 10**9),
    (12, 10_000_000),
    (
        26220,
        message(
            (1, 1),
            (2, 8 * 10**9),
            (4, message((1, 10), (2, 5))),
            (6, b"\3\1"),
            (8, varint(2 * 1_700_000_001 * 10**9) + varint(2 * 6 * 10**9)),
        ),
    ),
) + strings(
    *("samples", "count", "cpu", "nanoseconds", "comm", "app", "Row.parse", "row", "vfs_read"),
    "lost.ring_full",
)


@pytest.fixture
def report(flamed, tmp_path):
    """report(bytes or word, ...) saves each bytes as a file, and runs `flamed report`."""

    def run_report(*arguments, **options):
        words = list(arguments)
        for place, content in enumerate(arguments):
            if isinstance(content, bytes):
                words[place] = f"input{place}"
                (tmp_path / words[place]).write_bytes(content)
        return run(flamed, "report", *words, cwd=tmp_path, **options)

    return run_report


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="needs the public files in ../shared/folded")
def test_public_files_give_their_totals(report):
    checked = set()
    table = re.findall(r"^\| (`.*?) \| (.*?) \|", (PUBLIC / "README.md").read_text(), re.MULTILINE)
    for names, totals in table:
        files = re.findall(r"`(.*?)`", names)
        numbers = [float(number) for number in re.findall(r"[\d.]+", totals)]
        if "before" in totals:
            runs = [(files[0], "--sample-type", column) for column in ("before", "after")]
        else:
            runs = [(name,) for name in files]
        for (name, *options), total in zip(runs, numbers * len(runs), strict=False):
            result = report(PUBLIC / name, "--json", *options)
            assert json.loads(result.stdout)["total"] == pytest.approx(total, abs=1e-9), name
            checked.add(name)
    unchecked = {path.name for path in PUBLIC.glob("*.txt")} - checked
    assert unchecked == {"diff-expected.txt", "LICENSE-CDDL-1.0.txt"}


SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "tabs": re.sub(r" (\S+)\n", r"\t\1\t\n", CLEAN).encode(),
    "blank lines": f"\n\n{CLEAN}".replace("\n", "\n \n").encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "comments": f"# interval: 100\n{CLEAN}# took 12\n".encode(),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "joined gzip": b"".join(gzip.compress(line.encode()) for line in CLEAN.splitlines(True)),
    "padded gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")) + bytes(100),
}


@pytest.mark.parametrize("form", SAVED)
def test_any_way_of_saving_gives_the_clean_result(report, form):
    result = report(SAVED[form], "-o", "-")
    assert (result.stdout, result.stderr) == (CLEAN, "")


def test_unreadable_lines_are_counted_and_placed(report):
    result = report(b"a 1\n\noops\nb 2\nc 1,5\nd 3\n", "-o", "-")
    assert result.stdout == "a 1\nb 2\nd 3\n"
    assert "skipped 2 unreadable lines; the first, line 3," in result.stderr


REFUSED = {
    "it is empty": b"",
    "only blank lines and comments": b"# nothing\n\n",
    "cut off: its gzip stream": gzip.compress(CLEAN.encode())[:-9],
    "cut off: it ends in line 3": CLEAN.encode()[:-5],
    "cut off: it ends inside a UTF-16": CLEAN.encode("utf-16")[:-1],
    "pprof file that is cut off": VERSION_1[:60],
    "gzip stream is damaged": gzip.compress(CLEAN.encode())[:-8] + bytes(8),
    "perf.data": b"PERFILE2h" + bytes(100),
    "`perf script`": b"sh 12 3.4: 1 cpu-clock:\n\t  a20 main+0x1 (/bin/sh)\n\t  b20 f (/bin/sh)\n",
    "SVG": b'<?xml version="1.0"?>\n<svg width="1200">\n</svg>\n',
    "JSON": b'{\n  "total": 3\n}\n',
    "xz -dc": lzma.compress(CLEAN.encode()),
    "pstats": marshal.dumps({("a.py", 1, "f"): (1, 1, 0.5, 0.5, {})}),
    "binary data": bytes(range(256)),
    "line 1 does not end in a count": b"Dear reader,\nthis is no profile.\nChapter 1\n",
    "below zero": foreign_pprof(-1),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause(report, cause):
    result = report(REFUSED[cause], status=1)
    assert result.stdout == ""
    assert re.fullmatch(rf"flamed: cannot read input0: .*{re.escape(cause)}.*\n", result.stderr)


def test_a_decompression_bomb_is_refused(report):
    mebibyte = gzip.compress(b"a" * ((1 << 20) - 3) + b" 1\n")
    assert json.loads(report(mebibyte * 4, "--json").stdout)["total"] == 4
    assert "limit of 200 times its size" in report(mebibyte * 5000, status=1).stderr


def test_missing_inputs(report, tmp_path):
    assert "cannot read nothing: No such file" in report("nothing", status=1).stderr
    assert "holds no daemon's history" in report(tmp_path, status=1).stderr


def test_inputs_merge_across_formats_and_standard_input(report, tmp_path):
    (tmp_path / "piped").write_bytes(gzip.compress(b"app;Row.parse (row) 0.5\n"))
    with (tmp_path / "piped").open() as piped:
        result = report(VERSION_1, "-", b"sh;_start 2\n", "--json", stdin=piped)
    assert json.loads(result.stdout)["total"] == 6.5
    refusal = report(VERSION_1, foreign_pprof(), status=1).stderr
    assert "space/bytes cannot be added to samples/count" in refusal


def test_a_foreign_pprof_file_and_its_sample_types(report):
    stack = "run;grow_[i];[libx.so+0x1a20]"
    assert report(foreign_pprof(), "-o", "-").stdout == f"{stack} 4096\n"
    assert report(foreign_pprof(), "--sample-type=objects", "-o", "-").stdout == f"{stack} 3\n"
    refusal = report(foreign_pprof(), "--sample-type=cpu", status=1).stderr
    assert "no sample type 'cpu', only objects, space" in refusal


def test_the_first_version_of_our_pprof_opens(report):
    lines = report(VERSION_1, "--line-numbers", "-o", "-").stdout.splitlines()
    assert lines == ["app;Row.parse (row:12) 1", "app;Row.parse (row:12);vfs_read_[k] 3"]
    table = report(VERSION_1).stdout
    assert "8.0 of 10.0 s covered" in table
    assert "5 lost" in table
    assert report(VERSION_1, "--since=@1700000005", "-o", "-").stdout == "app;Row.parse (row) 1\n"


def test_a_range_or_a_label_that_a_file_lacks_is_never_ignored(report):
    assert "lies outside input0" in report(VERSION_1, "--since=@1700000010", status=1).stderr
    assert "has no times" in report(CLEAN.encode(), "--since=5m", status=1).stderr
    result = report(CLEAN.encode(), "--unit=api", "-o", "-", status=None)
    assert result.stdout == ""
    assert "no unit labels" in result.stderr


def test_the_first_frame_can_be_named(report):
    def functions(*options):
        answer = json.loads(report(b"a;b 1\nc;d 2\n", "--json", *options).stdout)
        return {function["name"] for function in answer["functions"]}

    assert functions() == {"a", "b", "c", "d"}
    assert functions("--first-frame=comm") == {"b", "d"}
    assert functions("--comm=c") == {"d"}


def test_a_stack_100_000_deep_survives_every_round_trip(report):
    line = ";".join(f"f{depth}" for depth in range(100_000)) + " 3\n"
    report(line.encode(), "-o", "deep.pb.gz")
    assert report("deep.pb.gz", "-o", "-").stdout == line
