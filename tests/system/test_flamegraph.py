"""The flame graph as a file: what it holds before any script runs."""

import random

import pytest

from harness.flame_graph import FlameGraph, find_flamegraph_pl
from harness.processes import run

MIXED = """\
app;main;parse;hash_[i] 30
app;main;parse 10
app;main;read;vfs_read_[k] 20
app;main;Loader.load (lib/loader.py) 25
app;[truncated];deep 4
node;render app.js:10_[j] 8
node;[lost] 3
"""


@pytest.fixture
def draw(flamed, tmp_path):
    def draw_one(stacks, *options):
        (tmp_path / "in.folded").write_bytes(stacks.encode(errors="surrogateescape"))
        run(flamed, "report", "in.folded", "-o", "out.svg", *options, cwd=tmp_path)
        return FlameGraph((tmp_path / "out.svg").read_text())

    return draw_one


def random_stacks(seed):
    chance = random.Random(seed)
    names = ["main", "a", "ab", "c d", "ns::T::f", "z"]
    stacks = {";".join(chance.choices(names, k=chance.randint(1, 5))) for _ in range(80)}
    return "".join(f"app;{stack} {chance.randint(5, 99)}\n" for stack in sorted(stacks))


def test_frames_have_names_counts_and_widths(draw):
    graph = draw(MIXED)
    paths = graph.paths()
    assert (graph["all"].count, graph["all"].percent) == (100, 100)
    assert paths["app", "main", "parse"].count == 40
    assert paths["app", "main", "parse", "hash_[i]"].percent == 30
    assert len(paths) == 13
    for frame in graph.frames:
        assert frame.width == pytest.approx(graph["all"].width * frame.count / 100, abs=0.01)


def test_kinds_have_their_own_colours_and_a_legend(draw):
    graph = draw(MIXED)
    kinds = {frame.name: frame.classes[0] for frame in graph.frames}
    assert kinds["app"] == "process"
    assert kinds["main"] == "native"
    assert kinds["hash_[i]"] == "inlined"
    assert kinds["vfs_read_[k]"] == "kernel"
    assert kinds["Loader.load (lib/loader.py)"] == "python"
    assert kinds["render app.js:10_[j]"] == "jit"
    assert kinds["[lost]"] == kinds["[truncated]"] == "marker"
    assert {"native", "inlined", "Python", "JIT", "kernel"} < set(graph.heading)

    other = draw("x;y;parse 1\n")
    assert other["parse"].classes == graph["parse"].classes
    assert "kernel" not in other.heading


def test_the_heading_counts_samples_and_losses(draw):
    heading = draw(MIXED, "--title", "Nightly <run> & more").heading
    assert heading[:2] == ["Nightly <run> & more", "100 samples · 3 lost · 4 truncated"]


@pytest.mark.parametrize("options", [[], ["--reverse"], ["--inverted"]], ids=str)
def test_widths_agree_with_flamegraph_pl(draw, tmp_path, options):
    script = find_flamegraph_pl()
    if not script:
        pytest.skip("needs flamegraph.pl (libdevel-nytprof-perl)")
    ours = draw(random_stacks(7), *options)
    theirs = FlameGraph(run("perl", script, *options, tmp_path / "in.folded").stdout)

    expected = theirs.paths()
    assert len(expected) > 100
    assert ours.paths().keys() == expected.keys()
    for path, frame in ours.paths().items():
        assert frame.count == expected[path].count
        scaled = frame.width * theirs["all"].width / ours["all"].width
        assert scaled == pytest.approx(expected[path].width, abs=0.15)
        assert (frame.y > ours["all"].y) == (expected[path].y > theirs["all"].y)


def test_width_and_minimum_width(draw):
    stacks = "app;wide 9890\napp;slim 100\napp;hair 10\n"
    assert draw(stacks, "--width", "640").root.get("width") == "640"
    assert {"slim", "hair"} < draw(stacks).names
    assert draw(stacks, "--min-width", "5").names == {"all", "app", "wide", "slim"}
    assert draw(stacks, "--min-width", "2%").names == {"all", "app", "wide"}


@pytest.mark.parametrize(
    "option", ["--min-width=wide", "--min-width=-1", "--min-width=101%", "--width=5"]
)
def test_a_bad_size_is_a_wrong_call(flamed, tmp_path, option):
    result = run(flamed, "report", "-", "-o", tmp_path / "x.svg", option, status=2)
    assert option.partition("=")[0] in result.stderr


def test_any_name_gives_valid_xml(draw):
    """Markup stays text, and what XML cannot hold is replaced."""
    plain = ["a<b>&c", "]]>", '"\\', "</script><script>", "<!--", "計算🔥"]
    broken = ["bell\a", "esc\x1b[31m", "latin\udce9", "\ufffe\uffff"]
    graph = draw("".join(f"app;{name} 1\n" for name in plain + broken), "--title", "\a\udcff]]>")
    assert set(plain) < graph.names
    assert len(graph.frames) == len(plain + broken) + 2
    assert graph.heading[0] == "??]]>"


def test_a_stack_100_000_deep_is_cut_and_says_so(draw):
    graph = draw("app;" + ";".join(f"f{i % 50}" for i in range(99_999)) + " 7\n")
    assert len(graph.frames) == 2001
    assert "drawn to a depth of 2,000" in graph.heading[1]


def test_the_number_of_frames_is_limited_and_says_so(draw):
    tail = ";".join(f"f{i}" for i in range(29))
    stacks = "".join(f"app;s{i};{tail} {1000 + i}\n" for i in range(1000))
    graph = draw(stacks)
    assert 19_900 < len(graph.frames) <= 20_000
    assert "s999" in graph.names
    assert "at most 20,000 frames drawn" in graph.heading[1]
    assert len(draw(stacks, "--min-width", "0").frames) == 30_002


def test_no_samples_is_still_a_picture(draw):
    graph = draw(MIXED, "--comm", "absent")
    assert not graph.frames
    assert "No samples" in graph.heading
