"""Writes the line tables of some large modules for decode_lines.c, and prints the right answers."""

import dis
import importlib.util
import struct
import sys

GAPS = "def f():\n a = (1,\n" + "\n" * 700 + "g())\n" + " b = " + "+".join(["a"] * 300)


def walk(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from walk(constant)


def lines_of(code):
    if hasattr(code, "co_lines"):
        return [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    starts, lines = dict(dis.findlinestarts(code)), [0]
    for offset in range(0, len(code.co_code), 2):
        lines.append(starts.get(offset, lines[-1]))
    return lines[1:]


modules = [compile(GAPS, "gaps", "exec")]
for name in "argparse", "asyncio.base_events", "_pydecimal":
    modules.append(importlib.util.find_spec(name).loader.get_code(name))

with open(sys.argv[1], "wb") as tables:
    for code in (code for module in modules for code in walk(module)):
        table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
        lines = lines_of(code)
        tables.write(struct.pack("4I", sys.hexversion, code.co_firstlineno, len(lines), len(table)))
        tables.write(table)
        print(*lines)
