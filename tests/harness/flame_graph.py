"""Reading the frames of a flame graph, ours or flamegraph.pl's, without running its script."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"
TITLE = re.compile(r"(.*) \(([\d,.]+) \S+, ([\d.]+)%(?:; (.*))?\)", re.DOTALL)
PACKAGED_FLAMEGRAPH_PL = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")


@dataclass(frozen=True)
class Frame:
    name: str
    count: float
    percent: float
    remark: str
    x: float
    y: float
    width: float
    label: str
    classes: tuple[str, ...]


class FlameGraph:
    def __init__(self, text: str):
        self.root = ElementTree.fromstring(text.encode())
        groups = self.root.iter(f"{SVG}g")
        self.frames = [_frame(g) for g in groups if g.find(f"{SVG}title") is not None]

    def __getitem__(self, name: str) -> Frame:
        (frame,) = (frame for frame in self.frames if frame.name == name)
        return frame

    @property
    def names(self) -> set[str]:
        return {frame.name for frame in self.frames}

    @property
    def heading(self) -> list[str]:
        """The title, the lines of facts and the legend."""
        heading = self.root.find(f"{SVG}g[@id='heading']")
        assert heading is not None
        return [text.text or "" for text in heading.iter(f"{SVG}text")]

    def paths(self) -> dict[tuple[str, ...], Frame]:
        """Each frame under the names that lead to it, as the geometry tells them."""
        base = self["all"].y
        rows: dict[float, list[Frame]] = {}
        for frame in self.frames:
            rows.setdefault(abs(frame.y - base), []).append(frame)
        found = below = {(): self["all"]}
        for _, row in sorted(rows.items())[1:]:
            below = {(*_path_under(frame, below), frame.name): frame for frame in row}
            found = found | below
        return found


def _path_under(frame: Frame, row: dict[tuple[str, ...], Frame]) -> tuple[str, ...]:
    middle = frame.x + frame.width / 2
    (path,) = (path for path, other in row.items() if other.x <= middle <= other.x + other.width)
    return path


def _frame(group: ElementTree.Element) -> Frame:
    title = TITLE.fullmatch(group.findtext(f"{SVG}title") or "")
    rect = group.find(f"{SVG}rect")
    assert title, ElementTree.tostring(group)
    assert rect is not None
    return Frame(
        title[1],
        float(title[2].replace(",", "")),
        float(title[3]),
        title[4] or "",
        *(float(rect.attrib[key]) for key in ("x", "y", "width")),
        label=group.findtext(f"{SVG}text") or "",
        classes=tuple(group.get("class", "").split()),
    )


def find_flamegraph_pl() -> Path | None:
    """The one on PATH, or else the copy in Debian's libdevel-nytprof-perl."""
    path = Path(shutil.which("flamegraph.pl") or PACKAGED_FLAMEGRAPH_PL)
    return path if path.exists() and shutil.which("perl") else None
