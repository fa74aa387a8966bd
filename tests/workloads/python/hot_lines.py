"""A recursive Fibonacci beside a factorial, or a Julia set, for as many seconds as is asked."""

import signal
import sys


def fib(n):
    if n < 2:
        return n
    return fib(n - 1) + fib(n - 2)


def factorial(n):
    product = 1
    for factor in range(2, n + 1):
        product *= factor
    return product


def numbers():
    fib(22)
    factorial(1500)


def escape_time(z, c):
    n = 0
    while abs(z) < 2 and n < 300:
        z = z * z + c
        n += 1
    return n


def julia():
    for x in range(-30, 30):
        for y in range(-30, 30):
            escape_time(complex(x / 20, y / 20), -0.62772 - 0.42193j)


# Asking for the CPU time in each round would let the scheduler fall into step with the rounds.
signal.signal(signal.SIGPROF, lambda *_: sys.exit())
signal.setitimer(signal.ITIMER_PROF, float(sys.argv[2]))
while True:
    globals()[sys.argv[1]]()
