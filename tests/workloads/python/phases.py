"""Shared by the scripts. A sample's comm tells which phase of a script it is from."""

import os
import time


def enter(phase):
    fd = os.open("/proc/self/comm", os.O_WRONLY)
    os.write(fd, phase.encode())
    os.close(fd)


def repeat(function, seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        function()


def warm_up():
    """Gives the profiler time to open the interpreter's file, which it does once for all runs."""
    repeat(int, 0.1)
    time.sleep(0.1)


def spell(code, line):
    name = getattr(code, "co_qualname", code.co_name)
    return f"{name} ({code.co_filename}:{line})" if line else f"{name} ({code.co_filename})"
