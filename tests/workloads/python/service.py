"""
Handles made-up requests 30 Python frames deep. Starts at a line on its input, runs for as many
seconds as that says, prints its requests a second, and ends at the end of its input.
"""

import json
import sys
import time

LAYERS = 24
# Each layer is a function of its own, in one of a few files, with a body of a usual length.
LAYER = """
def layer_{number}(request):
    if request is None:
{unused}
    return following(request)
"""


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def view(request):
    rows = [{"id": n, "value": fib(n % 8)} for n in range(request)]
    return json.dumps(sorted(rows, key=lambda row: row["value"]))


def build_layers():
    handler = view
    for number in range(LAYERS):
        unused = "        request = following(request).get('key', 0) + 1\n" * (3 + number % 8 * 3)
        names = {"following": handler}
        file = f"/srv/app/lib/python/site-packages/framework/module_{number // 2}.py"
        exec(compile(LAYER.format(number=number, unused=unused), file, "exec"), names)
        handler = names[f"layer_{number}"]
    return handler


def main():
    handler = build_layers()
    print("ready", flush=True)
    seconds, requests = float(sys.stdin.readline()), 0
    start = time.monotonic()
    while time.monotonic() < start + seconds:
        handler(200)
        requests += 1
    print("rate", requests / (time.monotonic() - start), flush=True)
    sys.stdin.read()


main()
