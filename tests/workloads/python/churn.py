"""
Does little but enter and leave frames, in every way. First prints each call that it can make, as
the interpreter's own profiling hook sees it: the caller with its line, then the callee.
"""

import ctypes
import sys

import phases


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def count(n):
    yield from range(n)


def relay(n):
    yield from count(n)


def fail(n):
    if n:
        fail(n - 1)
    raise KeyError


class Box:
    def __init__(self, value):
        self.value = value

    def __add__(self, other):
        return Box(self.value + other.value)


def closure(n):
    return lambda: n


def compare(_left, _right):
    return fib(2)


callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
lfind = ctypes.CDLL(None).lfind
length = ctypes.byref(ctypes.c_size_t(20))


def search():
    lfind(b"a", b"b", length, 0, callback)


def round_():
    fib(8)
    sum(relay(30))
    for n in relay(20):
        closure(n)()
    sum(map(Box, range(10)), Box(0))
    search()
    try:
        fail(5)
    except KeyError:
        return


def note_call(frame, event, _):
    if event == "call":
        caller = phases.spell(frame.f_back.f_code, frame.f_back.f_lineno)
        calls.add(f"{caller};{phases.spell(frame.f_code, 0)}")


calls = set()
for phase, seconds in ("trace", 0.1), ("churn", float(sys.argv[1])), ("done", 0):
    sys.setprofile(note_call if phase == "trace" else None)
    phases.enter(phase)
    phases.repeat(round_, seconds)
print(*calls, sep="\n")
