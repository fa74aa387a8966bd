"""damage.py SEED ROUNDS: spins with its own code objects and frames scribbled on, then healthy.

It changes only what a running function never looks at, and puts that back afterwards.
"""

from __future__ import annotations

import ctypes
import gc
import random
import sys
import time
from collections.abc import Callable
from types import FunctionType

SPELL = 0.005


def victim(harm: Callable[[], Callable[[], None]]) -> None:
    end = time.thread_time() + SPELL
    mend = harm()
    while time.thread_time() < end:
        pass
    mend()


def healthy() -> None:
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        sum(range(1000))


def word_at(address: int) -> ctypes.c_uint64:
    return ctypes.c_uint64.from_address(address)


def holder_of(value: int, start: int, words: int) -> int:
    return next(at for at in range(start, start + 8 * words, 8) if word_at(at).value == value)


def overwrite(address: int, value: int) -> Callable[[], None]:
    word = word_at(address)
    before, word.value = word.value, value
    return lambda: setattr(word, "value", before)


def loop_frames() -> Callable[[], None]:
    """Makes the victim's frame its own caller."""
    frames = [sys._getframe(1), sys._getframe(2)]
    inner, outer = (
        word_at(id(frame) + 24).value if sys.version_info >= (3, 11) else id(frame)
        for frame in frames
    )
    return overwrite(holder_of(outer, inner, 10), inner)


def one_round(chance: random.Random, number: int) -> None:
    table = "co_linetable" if sys.version_info >= (3, 10) else "co_lnotab"
    name = "co_qualname" if sys.version_info >= (3, 11) else "co_name"
    noise = bytes(chance.randrange(256) for _ in range(chance.choice([3, 300, 9000])))
    parts = {name: f"victim {number}", "co_filename": f"victim {number}.py", table: noise}
    code = victim.__code__.replace(**parts)
    part = id(getattr(code, chance.choice(list(parts))))
    junk = chance.choice([0, 8, 1 << 31, 2**64 - 1, chance.getrandbits(47), id(code), id(noise)])
    harms = [
        lambda: overwrite(holder_of(part, id(code), 24), junk),  # a pointer to a string or table
        lambda: overwrite(part + 16, junk),  # its length
        lambda: lambda: None,  # only the noise
        loop_frames,
    ]
    FunctionType(code, globals())(harms[number % len(harms)])


def main() -> None:
    gc.disable()
    chance = random.Random(sys.argv[1])
    for number in range(int(sys.argv[2])):
        one_round(chance, number)
    healthy()


main()
