"""Uses the flamed package in each of its ways, and checks that the wrapped code behaves."""

import asyncio
import inspect
import threading
import time

import flamed

SHARED = flamed.span("shared")


class Model:
    @flamed.span
    def predict(self, value, scale=2):
        """Doubles."""
        with flamed.span("tokenize", message="caf\xe9 \udcff"):
            flamed.event("tokenized")
        return value * scale

    @flamed.span("load")
    @staticmethod
    def load():
        raise FileNotFoundError


@flamed.span()
def tokens():
    received = yield 1
    yield received
    return "done"


@flamed.span
async def stream():
    try:
        yield (yield 1)
    except KeyError:
        yield "caught"


@flamed.span
async def serve(seconds):
    async with SHARED:
        await asyncio.sleep(seconds)
    return seconds


async def main():
    # They overlap, and end in the order in which they began.
    first = asyncio.ensure_future(serve(0.02))
    await asyncio.sleep(0)
    assert await asyncio.gather(first, serve(0.03), serve(0.04)) == [0.02, 0.03, 0.04]

    pieces = stream()
    assert [await pieces.asend(None), await pieces.asend(5)] == [1, 5]
    assert await pieces.athrow(KeyError()) == "caught"
    await pieces.aclose()
    assert [piece async for piece in stream()] == [1, None]


def fails(error, function, *arguments):
    try:
        function(*arguments)
    except error:
        return True
    return False


assert [Model().predict(n, scale=3) for n in range(100)][-1] == 297
assert (Model.predict.__name__, Model.predict.__doc__) == ("predict", "Doubles.")
assert inspect.iscoroutinefunction(serve)
assert fails(FileNotFoundError, Model().load)
assert fails(TypeError, flamed.event, b"bytes")
assert fails(TypeError, flamed.event, "name", "not an id")
generator = tokens()
assert [next(generator), generator.send(7), *generator] == [1, 7]
asyncio.run(main())

flamed.begin("queued", -1)
time.sleep(0.001)
thread = threading.Thread(target=flamed.end, args=("queued", -1))
thread.start()
thread.join()
