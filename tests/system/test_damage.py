"""Programs whose own data is damaged lose their own names, and nothing else suffers.

ROUNDS=30 makes that many times as many mutants, from the same seeds onwards.
"""

import os
import random
import shutil
import struct
from pathlib import Path

import pytest

from harness.elf_edit import ElfEditor
from harness.gopher import build_gopher
from harness.pythons import SCRIPTS, each, need_python
from harness.shapes import MAIN, expect_whole_path
from harness.stacks import LOST

ROUNDS = int(os.environ.get("ROUNDS", "1"))
EXTREMES = [b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\x80" * 12]


def scribbled(contents: bytes, chance: random.Random) -> bytes:
    """Headers matter most, so places near the start are likelier."""
    data = bytearray(contents)
    for _ in range(chance.choice([1, 4, 16, len(data) // 16])):
        place = int(len(data) * chance.random() ** chance.choice([1, 6]))
        junk = chance.choice([*EXTREMES, chance.randbytes(1), chance.randbytes(4)])
        data[place : place + len(junk)] = junk[: len(data) - place]
    return bytes(data)


def mutate(program: Path, part: str, chance: random.Random) -> None:
    """The program still runs: it uses none of this, or has its own mapping of the original."""
    image = program.read_bytes()
    if part == "section headers":
        (table,) = struct.unpack_from("<Q", image, 40)
        program.write_bytes(image[:table] + scribbled(image[table:], chance))
        return
    editor = ElfEditor(program)
    contents = editor.contents(part)
    damaged = scribbled(contents, chance)
    if part.startswith(".eh_frame"):
        program.write_bytes(image.replace(contents, damaged))
    else:
        editor.replace(part, damaged[: chance.choice([None, None, len(damaged) // 2])])


@pytest.fixture
def try_mutants(recorder, namespace, twins, tmp_path):
    """Runs mutants of a program, with a healthy one before and after, and gives their stacks."""

    def try_them(program, parts, *arguments, **options):
        alpha, omega = twins("spin.c", "-g")
        mutants = []
        for number, part in enumerate(parts * ROUNDS):
            mutants.append(Path(shutil.copy(program, tmp_path / f"mutant{number}")))
            mutate(mutants[-1], part, random.Random(number))

        recording = recorder("-F", 1999)
        namespace.run(alpha, 0.1)
        for mutant in mutants:
            namespace.run(mutant, *arguments, **options)
        namespace.run(omega, 0.1)
        result = recording.stop()

        stacks = result.stacks.without("_[i]")
        for name in ("alpha", "omega"):
            expect_whole_path(stacks, f"{name};{MAIN};outer;in_{name}")
        assert stacks.total == result.closing.samples
        assert not stacks.through(LOST).total
        assert {mutant.name for mutant in mutants} <= stacks.comms
        theirs = stacks.of(*(mutant.name for mutant in mutants))
        assert not {"in_alpha", "in_omega"} & theirs.frames
        # The sandbox would contain these, but each is a fault in a parser.
        assert result.counters["sandbox.crashes"] == result.counters["sandbox.overruns"] == 0
        return theirs.user()

    return try_them


def test_damaged_elf(try_mutants, build):
    parts = ["section headers", ".symtab", ".strtab", ".shstrtab", ".dynsym", ".rela.plt"]
    parts += [".note.gnu.build-id", ".eh_frame", ".eh_frame_hdr"]
    stacks = try_mutants(build("spin.c", "-g", "-Wl,--build-id"), parts * 4, 0.01)
    assert 0.3 < stacks.share("main;outer;inner") < 0.95


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_damaged_dwarf_costs_no_symbol(try_mutants, build, compiler):
    parts = [".debug_info", ".debug_abbrev", ".debug_line", ".debug_str", ".debug_line_str"]
    stacks = try_mutants(build("inlining.c", "-g", cc=compiler), parts * 4, 0.01)
    stacks.through("main;caller").expect(f"*;{MAIN};caller;...")
    assert stacks.share("main;caller") > 0.7


@pytest.mark.needs("go")
def test_damaged_go_table(try_mutants, tmp_path):
    program = build_gopher(tmp_path, "-s", "-w", cgo=False)
    stacks = try_mutants(program, [".gopclntab"] * 16, 0.015, "compute")
    assert 0.05 < stacks.share("main.repeat;main.compute") < 0.85


def test_damaged_python_executable(try_mutants):
    python = need_python("system")
    script = ["-S", "-c", "sum(range(500_000))"]
    parts = [".dynsym", ".dynstr", ".eh_frame", "section headers"]
    stacks = try_mutants(python.path, parts, *script, env={"PYTHONHOME": python.prefix})
    assert stacks.share("<module> (<string>)") > 0


@each(["3.8", "3.11", "3.14"])
def test_damaged_python_objects(record, python):
    recording = record(python.path, SCRIPTS / "damage.py", 1, 40 * ROUNDS)
    stacks = recording.stacks
    assert stacks.total == recording.closing.samples
    assert stacks.through("victim * (victim *.py)").total
    assert stacks.through("one_round (*);[unknown]*").total
    # A wrong length must not bring the heap into a name.
    assert all(len(frame) < 40 for frame in stacks.frames if "victim" in frame)
    stacks.through("healthy (*)").expect("*;_start;...;<module> (*);main (*);healthy (*);...")
