"""guest_load.py SECONDS: Python functions on both sides of a native one."""

import sys
import time


class Scorer:
    def score(self, seconds):
        end = time.process_time() + seconds
        while time.process_time() < end:
            for _ in range(20000):
                pass
        return 0


def rank(seconds):
    return sorted([seconds], key=Scorer().score)


rank(float(sys.argv[1]))
