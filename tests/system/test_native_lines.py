"""Names, lines and inlined calls from every form that debug information takes."""

import lzma
import shutil
import zlib
from pathlib import Path

import pytest

from harness.elf_edit import SYMBOL, ZLIB, ZSTD, ElfEditor
from harness.machine import VDSO_CLOCK
from harness.paths import WORKLOADS
from harness.processes import run
from harness.sources import position

pytestmark = pytest.mark.needs("objcopy")

SOURCE = WORKLOADS / "inlined.cc"
WITH_LINES = ";".join(
    [
        "inlined;...;main (*)",
        f"drive {position(SOURCE, 'the outermost line')}",
        f"(anonymous namespace)::Wheel::roll {position(SOURCE, 'the middle line')}_[i]",
        f"geometry::Shape::turn {position(SOURCE, 'the innermost line')}_[i]",
    ]
)
NAMED = "inlined;_start;...;main;drive"
UNNAMED = "inlined;...;[inlined+0x*];[inlined+0x*]"


@pytest.fixture
def expect(record):
    def check(program: Path, pattern: str, *options):
        stacks = record(program, 0.1, options=["--line-numbers", *options]).stacks
        stacks.user().expect(pattern, share=0.7)

    return check


@pytest.fixture
def program(build, tmp_path) -> Path:
    """A copy to change."""
    return Path(shutil.copy(build("inlined.cc", "-g", "-Wl,--build-id"), tmp_path))


def split(program: Path, debug_file: Path, *options: str) -> None:
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", *options, program, debug_file)
    run("objcopy", "--strip-all", program)


def build_id_path(directory: Path, program: Path) -> Path:
    build_id = ElfEditor(program).contents(".note.gnu.build-id")[16:].hex()
    return directory / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


@pytest.mark.parametrize(
    ("cc", "flags"),
    [
        ("g++", ["-g"]),
        ("g++", ["-gdwarf-4", "-gz=zlib-gnu"]),
        ("g++", ["-g", "-gz=zlib", "-flto"]),
        ("clang++", ["-g", "-fno-exceptions"]),
    ],
    ids=["gcc", "zdebug", "zlib-lto", "clang-without-aranges"],
)
def test_lines_and_inlined_calls(build, expect, cc, flags):
    expect(build("inlined.cc", *flags, cc=cc), WITH_LINES)


@pytest.mark.needs("zstd")
def test_sections_compressed_with_zstd_in_several_frames(program, expect, tmp_path):
    def pack(part: bytes) -> bytes:
        (tmp_path / "part").write_bytes(part)
        run("zstd", "-qf", tmp_path / "part")
        return (tmp_path / "part.zst").read_bytes()

    editor = ElfEditor(program)
    for name in (".debug_info", ".debug_line"):
        plain = editor.contents(name)
        editor.replace_compressed(name, ZSTD, pack(plain[:100]) + pack(plain[100:]), len(plain))
    expect(program, WITH_LINES)


def test_debug_file_by_build_id(program, expect, tmp_path):
    split(program, build_id_path(tmp_path / "debug", program), "--compress-debug-sections")
    expect(program, UNNAMED)
    expect(program, WITH_LINES, "--debug-dir", tmp_path / "debug")


def test_debug_link_with_only_a_checksum(program, expect):
    debug_file = program.with_suffix(".debug")
    run("objcopy", "--remove-section=.note.gnu.build-id", program)
    split(program, debug_file)
    run("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    expect(program, WITH_LINES)

    with debug_file.open("ab") as file:
        file.write(b"changed")
    expect(program, UNNAMED)


def test_debug_file_of_another_build_is_ignored(build, program, expect, tmp_path):
    debug_file = build_id_path(tmp_path / "debug", program)
    split(program, debug_file)
    other = build("inlined.cc", "-g", "-Wl,--build-id", "-Ddrive=stale")
    run("objcopy", "--only-keep-debug", other, debug_file)
    expect(program, UNNAMED, "--debug-dir", tmp_path / "debug")


def test_mini_debug_info(program, expect, tmp_path):
    symbols = tmp_path / "symbols"
    split(program, symbols, "--strip-debug")
    run("objcopy", "--strip-debug", symbols)
    symbols.write_bytes(lzma.compress(symbols.read_bytes()))
    run("objcopy", f"--add-section=.gnu_debugdata={symbols}", program)
    expect(program, NAMED)


def test_a_vdso_function_is_named_after_the_export_that_jumps_to_it(build, stacks_of):
    library = build("vdso_like.c", "-DLIBRARY", "-shared", "-fPIC", "-s", name="libclock.so")
    stacks = stacks_of(build("vdso_like.c", library), 0.1).user()
    stacks.expect(f"vdso_like;_start;...;main;{VDSO_CLOCK}", share=0.7)


def test_two_gigabytes_with_a_million_symbols(program, expect):
    editor = ElfEditor(program)
    strings = editor.contents(".strtab")
    count, name_size, function, far = 1_000_000, len("filler0000000") + 1, 0x12, 1 << 24
    symbols = b"".join(
        SYMBOL.pack(len(strings) + i * name_size, function, 0, 1, far + i * 7919 % count * 16, 16)
        for i in range(count)
    )
    editor.replace(".symtab", editor.contents(".symtab") + symbols)
    editor.replace(".strtab", strings + b"".join(b"filler%07d\0" % i for i in range(count)))
    editor.replace(".debug_info", editor.contents(".debug_info"), zeros=2 << 30)
    assert program.stat().st_size > 2 << 30
    expect(program, WITH_LINES)

    # Compressed, far less than that is too much to hold: the lines go, and the names stay.
    packer = zlib.compressobj(1)
    parts = [editor.contents(".debug_info")] + [bytes(1 << 20)] * 170
    packed = b"".join(map(packer.compress, parts)) + packer.flush()
    editor.replace_compressed(".debug_info", ZLIB, packed, sum(map(len, parts)))
    expect(program, NAMED)
