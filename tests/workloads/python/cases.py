"""Runs the case that the first argument names, with "busy" as the comm."""

import ctypes
import mmap
import os
import sys
import threading
import zlib

import phases


def spin(turns=2000):
    for _ in range(turns):
        pass


def plain():
    phases.repeat(spin, 0.2)


def inflate():
    """Each result is new memory, so zlib takes page faults. The main thread holds no GIL either."""

    def work():
        phases.repeat(lambda: zlib.decompress(packed, bufsize=48 << 20), 0.5)

    packed = zlib.compress(bytes(40 << 20), 1)
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def crowd():
    """The busy thread is neither the oldest nor among the newest 1,100."""
    start, finish = threading.Event(), threading.Event()
    threading.stack_size(256 << 10)
    busy = threading.Thread(target=lambda: start.wait() and plain())
    busy.start()
    for _ in range(1100):
        threading.Thread(target=finish.wait).start()
    phases.enter("crowd")
    start.set()
    busy.join()
    phases.enter("done")
    finish.set()


def descend(depth):
    if depth:
        descend(depth - 1)
    else:
        phases.enter("deep")
        plain()
        phases.enter("done")


def deep():
    sys.setrecursionlimit(10000)
    descend(int(sys.argv[2]))


def reuse():
    """Each function is freed before the next is made, and looks the same but for its text."""
    addresses = []
    for number in range(100, 400):
        # Lines before the loop keep the first line and the size of the line table alike.
        source = f"def f{number}():\n" + "\n" * (number % 7) + " for _ in range(40000): pass"
        names = {}
        exec(compile(source, f"m{number}.py", "exec"), names)
        addresses.append(id(names[f"f{number}"].__code__))
        names[f"f{number}"]()
        names.clear()
    print(len(addresses) - len(set(addresses)))


def succession():
    """Like `reuse`, but the first function lives long enough for the profiler to trust it."""
    for number, seconds in ((1, 2.4), (2, 0.3)):
        source = f"def f{number}():\n" + "\n" * number + " for _ in range(40000): pass"
        names = {}
        exec(compile(source, f"m{number}.py", "exec"), names)
        phases.enter(f"phase{number}")
        phases.repeat(names[f"f{number}"], seconds)
        phases.enter("between")
        names.clear()


def long_function():
    """Its loop is on line 12,002."""
    names = {}
    source = "def long():\n" + " x = 1\n" * 12000 + " for _ in range(4000000): pass"
    exec(compile(source, "long.py", "exec"), names)
    phases.repeat(names["long"], 0.2)


def many_functions():
    """Enough text to fill the profiler's cache several times, with one function that stays."""
    code = spin.__code__
    for number in range(12000):
        name = f"{number}-" + "n" * 900
        spin.__code__ = code.replace(co_name=name, co_filename=name)
        spin(10000)


def unicode_names():
    for name, file in zip(sys.argv[2::2], sys.argv[3::2]):
        names = {"co_name": name, "co_filename": file}
        if sys.version_info >= (3, 11):
            names["co_qualname"] = name
        spin.__code__ = spin.__code__.replace(**names)
        phases.repeat(spin, 0.05)


def machine_code():
    """Code in anonymous memory that no unwinder can leave: it hides its frame and its caller."""
    code = {
        # push rbp; xor ebp, ebp; push rbp; mov ecx, 1000000; dec ecx; jnz -4; pop rbp twice; ret
        "x86_64": "55 31ed 55 b940420f00 ffc9 75fc 5d 5d c3",
        # mov x9, x29; mov x29, 0; mov w0, 0x100000; subs w0, w0, 1; b.ne -4; mov x29, x9; ret
        "aarch64": "e9031daa 1d0080d2 0002a052 00040071 e1ffff54 fd0309aa c0035fd6",
    }[os.uname().machine]
    memory = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    memory.write(bytes.fromhex(code))
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    phases.repeat(ctypes.CFUNCTYPE(None)(address), 0.2)


INNER = """
import time
def inner():
    end = time.thread_time() + 0.2
    while time.thread_time() < end: pass
with open("/proc/self/comm", "w") as comm: comm.write("inner")
inner()
with open("/proc/self/comm", "w") as comm: comm.write("done")
"""


def subinterpreter():
    module = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    interpreter = module.create()
    module.run_string(interpreter, INNER)
    module.destroy(interpreter)


phases.warm_up()
phases.enter("busy")
globals()[sys.argv[1]]()
phases.enter("done")
