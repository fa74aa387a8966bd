"""Stops at known points. Each prints its traceback, then spins with its number as the comm."""

import asyncio
import contextlib
import ctypes
import itertools
import os
import sys
import threading
import time
import traceback

import phases

numbers = itertools.count()


def point(label):
    comm = f"{label}-{next(numbers)}"
    callers = [phases.spell(f.f_code, line) for f, line in traceback.walk_stack(sys._getframe(1))]
    print(";".join([comm, *reversed(callers)]), flush=True)
    fd = os.open("/proc/self/comm", os.O_WRONLY)
    end = time.thread_time() + 0.03
    os.write(fd, comm.encode())
    while time.thread_time() < end:
        for _ in range(200):
            pass
    os.write(fd, b"between")
    os.close(fd)
    return 0


class Table:
    def __init__(self):
        point("init")

    @property
    def size(self):
        return point("property")

    class Row:
        def __getitem__(self, key):
            return point("item")


def recurse(depth):
    return recurse(depth - 1) if depth else point("recurse")


def leaf_generator():
    yield point("generator")


def outer_generator():
    yield from leaf_generator()


@contextlib.contextmanager
def guard():
    try:
        yield
    except KeyError:
        point("throw")


async def fetch():
    await asyncio.sleep(0)
    point("asyncio")


async def serve():
    await asyncio.gather(asyncio.wait_for(fetch(), 100))


def compare(_left, _right):
    return point("callback")


def call_back():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).lfind(b"a", b"b", ctypes.byref(ctypes.c_size_t(1)), 1, callback)


def fork():
    if os.fork() == 0:
        point("fork")
        os._exit(0)
    os.wait()


def main():
    phases.warm_up()
    recurse(30)
    _ = Table().size + Table.Row()[0]
    list(outer_generator())
    _ = [point("listcomp") for _ in "x"]
    sorted("x", key=lambda _: point("lambda"))
    with guard():
        raise KeyError
    asyncio.run(serve())
    call_back()
    fork()
    thread = threading.Thread(target=point, args=["thread"])
    thread.start()
    thread.join()


main()
