"""The web page of `flamed serve` in headless Chromium, at 1,440 by 900 pixels. Needs no root.

Each profile has 100,000 frames. `natural` is a seeded walk through a call graph. `flat` is the
worst case: 2,000 equal stacks, 50 deep, so that every frame is drawn and has a row in the table.
A time runs from the input event until the frame that shows its result has been drawn.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from figures import print_table, print_target, spread

from harness.browser import chromium
from harness.server import Server
from harness.timed_profile import Sample, write_timed_profile

SECONDS = 600
# What feels immediate after a click or a key, and two frames of a 60 Hz screen for a movement.
RESPONSE_MS, MOVEMENT_MS = 100, 33.4

# The second callback runs once the first frame after the event has been drawn.
ARM = """(type) => {
  window.measured = new Promise((resolve) => addEventListener(type, (event) => {
    const done = () => resolve(performance.now() - event.timeStamp);
    requestAnimationFrame(() => requestAnimationFrame(done));
  }, { once: true, capture: true }));
}"""
SCROLL = """async ([selector, step]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const gaps = [];
  let last = await frame();
  for (let i = 0; i < 40; i++) {
    document.querySelector(selector).scrollTop += i < 20 ? step : -step;
    const now = await frame();
    gaps.push(now - last);
    last = now;
  }
  return gaps;
}"""

Stack = tuple[str, ...]


def natural(frames: int) -> Iterator[tuple[Stack, int]]:
    chance = random.Random(1)
    callees = [chance.sample(range(20_000), 6) for _ in range(20_000)]
    odds = [0] * 24 + [1, 1, 1, 2, 2, 3, 4, 5]
    seen: set[Stack] = set()
    while len(seen) < frames:
        function = chance.randrange(8)
        stack: Stack = (f"service{function}",)
        for choice in chance.choices(odds, k=chance.randint(20, 56)):
            function = callees[function][choice]
            stack += (f"module{function % 97}::function_{function}",)
            seen.add(stack)
        yield stack, int(chance.paretovariate(1.5))


def flat(frames: int) -> Iterator[tuple[Stack, int]]:
    for tower in range(frames // 50):
        yield (f"service{tower % 8}", *(f"function_{tower}_{level}" for level in range(50))), 1


def measure(page: Any, link: str, runs: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}

    def timed(name: str, event: str, action: Callable[..., None], *arguments: Any) -> None:
        page.evaluate(ARM, event)
        action(*arguments)
        times.setdefault(name, []).append(page.evaluate("measured"))

    for _ in range(runs):
        page.goto("about:blank")
        began = time.monotonic()
        page.goto(link)
        page.locator("#frames > g").first.wait_for()
        page.evaluate("new Promise((r) => requestAnimationFrame(() => requestAnimationFrame(r)))")
        times.setdefault("load", []).append(1000 * (time.monotonic() - began))

    base = page.locator("#frames > g rect").first.bounding_box()
    for run in range(runs):
        x = base["x"] + base["width"] * (run + 0.5) / runs
        timed("zoom in", "click", page.mouse.click, x, base["y"] - 9)
        timed("zoom out", "keydown", page.keyboard.press, "Escape")
        page.focus("#search")
        for key in "on_1":
            timed("search, a key", "keydown", page.keyboard.press, key)
        page.keyboard.press("Escape")
        timed("sort", "click", page.locator(".head button").nth(run % 3).click)
        timed("callers", "click", page.locator("#functions .body .row").nth(run).click)
        page.click(".subject button")
    for step in range(40):
        timed("hover", "mousemove", page.mouse.move, 40 + 21 * step, base["y"] - 200 - step)
    times["scroll the graph"] = page.evaluate(SCROLL, [".stage", -20])
    times["scroll the table"] = page.evaluate(SCROLL, ["#functions", 300])
    page.mouse.move(100, 180)
    page.mouse.down()
    for step in range(40):
        timed("drag the timeline", "pointermove", page.mouse.move, 120 + 20 * step, 180)
    page.mouse.up()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()

    results = {}
    with tempfile.TemporaryDirectory(prefix="flamed-bench-") as directory, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(300_000)
        for shape in natural, flat:
            samples = [
                Sample(number % SECONDS, {"comm": stack[0]}, stack[1:], count)
                for number, (stack, count) in enumerate(shape(options.frames))
            ]
            with Server(write_timed_profile(Path(directory, "pprof"), samples, SECONDS)) as server:
                frames = len(server.json("/page/view")["tree"]["shape"]) // 2
                print(f"{shape.__name__}: {frames:,} frames")
                results[shape.__name__] = measure(page, server.link, options.runs)

    actions = list(results["flat"])
    rows = [[name, *(spread(each[name], "ms") for each in results.values())] for name in actions]
    print()
    print_table(["", *results], rows)
    print()
    for shape, times in results.items():
        for name in actions[1:]:
            limit = MOVEMENT_MS if name.startswith(("hover", "scroll", "drag")) else RESPONSE_MS
            print_target(f"{shape}: {name}", times[name], limit, "ms")


if __name__ == "__main__":
    main()
