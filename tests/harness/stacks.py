"""Reading collapsed stacks, and asking what share of them looks a certain way."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

# The comm, then frames from the outermost to the innermost.
Stack = tuple[str, ...]

TRUNCATED = "[truncated]"
LOST = "[lost]"


@functools.cache
def _compile(pattern: str) -> re.Pattern[str]:
    def translate(frame: str) -> str:
        if frame == "...":
            return "(?:[^;]*;)*"
        choices = (re.escape(choice).replace(r"\*", "[^;]*") for choice in frame.split("|"))
        return f"(?:{'|'.join(choices)});"

    return re.compile("".join(map(translate, pattern.split(";"))))


def matches(stack: Stack, pattern: str) -> bool:
    """Whether a pattern such as `app;_start;...;main;parse_*|lex` describes the entire stack.

    `...` stands for any number of frames, `*` for any text within one, and `|` separates choices
    for one. Everything else, brackets included, is literal.
    """
    return _compile(pattern).fullmatch(";".join(stack) + ";") is not None


class Stacks:
    """Stacks and their counts. str() lists the heaviest, for the message of an assertion."""

    def __init__(self, counts: Mapping[Stack, int]):
        self.counts = Counter(counts)

    @classmethod
    def parse(cls, text: str) -> "Stacks":
        counts: Counter[Stack] = Counter()
        for line in filter(None, text.split("\n")):
            frames, _, count = line.rpartition(" ")
            counts[tuple(frames.split(";"))] += int(count)
        return cls(counts)

    @classmethod
    def read(cls, path: Path) -> "Stacks":
        return cls.parse(path.read_bytes().decode(errors="surrogateescape"))

    def __str__(self) -> str:
        lines = [f"{count:7} {';'.join(stack)[-600:]}" for stack, count in self.heaviest(12)]
        return "\n".join([f"{self.total} samples in {len(self.counts)} stacks", *lines])

    __repr__ = __str__

    def heaviest(self, limit: int) -> list[tuple[Stack, int]]:
        return self.counts.most_common(limit)

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def comms(self) -> set[str]:
        return {stack[0] for stack in self.counts}

    @property
    def frames(self) -> set[str]:
        return {frame for stack in self.counts for frame in stack[1:]}

    def where(self, keep: Callable[[Stack], bool]) -> "Stacks":
        return Stacks({stack: count for stack, count in self.counts.items() if keep(stack)})

    def of(self, *comms: str) -> "Stacks":
        return self.where(lambda stack: stack[0] in comms)

    def matching(self, *patterns: str) -> "Stacks":
        """The stacks that any of the patterns describes: see `matches`."""
        return self.where(lambda stack: any(matches(stack, pattern) for pattern in patterns))

    def excluding(self, *patterns: str) -> "Stacks":
        return self.where(lambda stack: not any(matches(stack, pattern) for pattern in patterns))

    def through(self, frames: str) -> "Stacks":
        """The stacks that contain a frame, or a run of frames such as `main;parse`."""
        return self.matching(f"*;...;{frames};...")

    def without(self, *suffixes: str) -> "Stacks":
        """The same samples, less the frames that end in a suffix such as `_[i]`."""
        counts: Counter[Stack] = Counter()
        for (comm, *frames), count in self.counts.items():
            kept = [frame for frame in frames if not frame.endswith(suffixes)]
            counts[(comm, *kept)] += count
        return Stacks(counts)

    def user(self) -> "Stacks":
        """The same samples without their kernel frames."""
        return self.without("_[k]", "[kernel]")

    def share(self, frames: str) -> float:
        """The fraction of the samples that pass through a frame or a run of frames."""
        assert self.total, "there are no samples"
        return self.through(frames).total / self.total

    def whole_share(self) -> float:
        """The fraction of the samples that are neither truncated nor lost."""
        return 1 - self.share(f"{TRUNCATED}|{LOST}")

    def expect(self, *patterns: str, share: float = 1.0, samples: int = 20) -> None:
        """Asserts that there are enough samples, and that the patterns describe `share` of them."""
        assert self.total >= samples, f"fewer than {samples} samples: {self}"
        others = self.excluding(*patterns)
        assert others.total <= (1 - share) * self.total, (
            f"of {self.total} samples, these match none of {patterns}: {others}"
        )
