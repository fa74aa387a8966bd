"""The flame graph in Chromium."""

import random
import re
from dataclasses import replace

import pytest

from harness.browser import chromium
from harness.flame_graph import FlameGraph
from harness.processes import run

playwright = pytest.importorskip("playwright.sync_api")

STACKS = """\
app;main;parse;lex 30
app;main;parse;parse;lex 10
app;main;ns::inner::Table<std::string>::insert;hash_[i] 15
app;main;write;vfs_write_[k] 20
app;Loader.load (lib/package/with/a/long/path/loader.py) 5
other;lex 20
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page()
    page.set_default_timeout(120_000)
    return page


@pytest.fixture
def page(tab):
    """Fails the test if the page throws, or loads anything but files."""
    faults = []

    def on_error(error):
        faults.append(error)

    def on_request(request):
        if not request.url.startswith("file:"):
            faults.append(request.url)

    tab.on("pageerror", on_error)
    tab.on("request", on_request)
    tab.set_viewport_size({"width": 1200, "height": 700})
    tab.emulate_media(color_scheme="light")
    yield tab
    tab.remove_listener("pageerror", on_error)
    tab.remove_listener("request", on_request)
    assert not faults


@pytest.fixture
def show(flamed, tmp_path, page):
    """Draws one profile, or the difference of two, and opens it."""

    def show_one(*profiles, options=()):
        inputs = [tmp_path / f"{side}.folded" for side in range(len(profiles))]
        for path, stacks in zip(inputs, profiles, strict=True):
            path.write_text(stacks)
        svg = tmp_path / "out.svg"
        run(flamed, "report" if len(inputs) == 1 else "diff", *inputs, "-o", svg, *options)
        page.goto(svg.as_uri())
        return svg

    return show_one


def frame(page, name):
    """The outermost frame with this name."""
    title = page.locator("title", has_text=re.compile(rf"^{re.escape(name)} \("))
    return page.locator("#frames > g", has=title).first.locator("rect")


def address(page):
    """page.url learns of a pushState only some time later."""
    return page.evaluate("location.href")


def width(page, name):
    return float(frame(page, name).get_attribute("width"))


def drawn(page):
    markup = "(node) => new XMLSerializer().serializeToString(node)"
    return FlameGraph(page.locator("#frames").evaluate(markup))


def search(page, query):
    page.fill("#search", query)
    return page.text_content("#matched")


def test_hovering_shows_name_samples_and_percentage(page, show):
    show(STACKS)
    frame(page, "parse").hover()
    details = page.inner_text("#details").split()
    assert details[:5] == ["parse", "Total", "40", "samples", "40.00%"]
    page.mouse.move(600, 5)
    assert not page.is_visible("#details")


def test_clicking_zooms_and_reset_goes_back(page, show):
    show(STACKS)
    whole = width(page, "all")
    frame(page, "parse").click()
    assert width(page, "parse") == whole
    assert width(page, "lex") == pytest.approx(0.75 * whole, abs=0.01)
    assert drawn(page).names == {"all", "app", "main", "parse", "lex"}

    page.click("#reset")
    assert width(page, "parse") == pytest.approx(0.4 * whole, abs=0.01)
    assert page.is_disabled("#reset")


def test_search_counts_each_sample_once(page, show):
    show(STACKS)
    assert search(page, "^(parse|lex)$") == "Matched: 60.00%"
    matched = [each.name for each in drawn(page).frames if "match" in each.classes]
    assert sorted(matched) == ["lex", "lex", "lex", "parse", "parse"]
    assert search(page, "loader\\.load") == "Matched: 5.00%"
    assert search(page, "LEX") == "Matched: 0.00%"
    assert search(page, "load (") == "Matched: 5.00%"
    assert search(page, "") == ""


def test_keys_search_and_reset(page, show):
    show(STACKS)
    frame(page, "write").click(modifiers=["Control"])
    assert page.text_content("#matched") == "Matched: 20.00%"
    frame(page, "main").click()
    page.keyboard.press("/")
    page.keyboard.type("hash")
    assert page.text_content("#matched") == "Matched: 15.00%"
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    assert "#" not in address(page)


def test_the_url_keeps_zoom_and_search(page, show):
    show(STACKS)
    frame(page, "ns::inner::Table<std::string>::insert").click()
    search(page, "hash|&=#")
    url, view = address(page), drawn(page).frames

    page.go_back()
    page.wait_for_selector("#reset:disabled")
    page.goto("about:blank")
    page.goto(url)
    assert drawn(page).frames == view
    assert page.locator("#search").evaluate("(box) => box.value") == "hash|&=#"


def test_narrow_frames_count_in_a_search_and_appear_on_zooming(page, show):
    needles = "".join(f"app;small;caller{i};needle 1\n" for i in range(1000))
    svg = show(needles + "app;large 99000\n")
    assert "needle" not in FlameGraph(svg.read_text()).names
    assert search(page, "needle") == "Matched: 1.00%"
    frame(page, "small").click()
    assert "needle" in drawn(page).names


def test_a_search_is_exact_or_says_so_in_a_tree_too_large_to_embed(page, show):
    chance = random.Random(1)
    names = [f"f{i}" for i in range(400)]
    stacks = [[f"s{i}", *chance.choices(names, k=15)] for i in range(20_000)]
    show("".join(f"app;{';'.join(stack)} 1\n" for stack in stacks))

    def share(*wanted):
        return round(100 * sum(bool(set(wanted) & set(s)) for s in stacks) / len(stacks), 2)

    def numbers(text):
        return [float(number) for number in re.findall(r"[\d.]+", text)]

    assert numbers(search(page, "^f7$")) == pytest.approx([share("f7")], abs=0.011)
    estimate, truth = search(page, r"^f\d\d?0$"), share(*names[10::10])
    assert "about" in estimate
    assert numbers(estimate) == pytest.approx([truth], abs=1.5)
    least, most = numbers(page.get_attribute("#matched", "title"))
    assert least < truth < most


def test_it_fits_the_window_unless_given_a_width(page, show):
    show(STACKS)
    for window in (360, 1900):
        page.set_viewport_size({"width": window, "height": 600})
        page.wait_for_function(
            """(window) => {
                const { right } = document.querySelector("#frames rect").getBoundingClientRect();
                return right > window - 40 && right < window;
            }""",
            arg=window,
        )
        button = page.locator("#reset").bounding_box()
        assert button["x"] + button["width"] < window
    show(STACKS, options=["--width", 500])
    assert width(page, "all") == 468


@pytest.mark.parametrize("other", [[], [STACKS.replace("20", "900")]], ids=["one", "two"])
def test_the_script_draws_what_the_file_holds(page, show, other):
    svg = show(STACKS, *other, options=["--width", 900, "--inverted"])
    still, live = FlameGraph(svg.read_text()), drawn(page)
    assert len(still.frames) == len(live.frames) > 10
    for first, second in zip(still.frames, live.frames, strict=True):
        assert first == replace(second, y=second.y - live["all"].y + still["all"].y)


def luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_colour_keeps_its_label_legible(page, show, scheme):
    """4.5 is the contrast that WCAG asks of small text."""
    page.emulate_media(color_scheme=scheme)
    show(STACKS)
    kinds = ["process", "native", "inlined", "python", "jit", "kernel", "marker"]
    classes = [f"{kind} s{shade}" for kind in kinds for shade in range(4)]
    classes += ["same", "match", *(f"{way}{n}" for way in ("up", "down") for n in range(1, 5))]
    pairs = page.locator("#frames > g").first.evaluate(
        """(frame, classes) => classes.map((each) => {
            frame.setAttribute("class", each);
            return ["rect", "text"].map((tag) => getComputedStyle(frame.querySelector(tag)).fill);
        })""",
        classes,
    )
    for name, (fill, ink) in zip(classes, pairs, strict=True):
        dark, light = (ink, fill) if scheme == "light" else (fill, ink)
        assert (luminance(light) + 0.05) / (luminance(dark) + 0.05) >= 4.5, name


def test_it_is_a_whole_picture_without_scripts(browser, page, show, tmp_path):
    svg = show(STACKS, options=["--width", 700])
    (tmp_path / "readme.html").write_text('<img src="out.svg">')
    page.goto((tmp_path / "readme.html").as_uri())
    assert page.locator("img").bounding_box()["width"] == 700

    still = browser.new_page(java_script_enabled=False)
    still.goto(svg.as_uri())
    overhangs = still.locator("#frames > g").evaluate_all(
        """(frames) => frames.map((frame) => {
            const [rect, text] = ["rect", "text"].map((tag) => frame.querySelector(tag).getBBox());
            return text.x + text.width - rect.x - rect.width;
        })"""
    )
    assert still.locator("foreignObject").count() == 0
    still.close()
    assert len(overhangs) == 14
    assert max(overhangs) < 0


def test_a_search_scrolls_to_its_matches(page, show):
    tower = ";".join(f"f{i}" for i in range(200))
    show(f"app;{tower};needle 5\napp;needle2 3\n")
    search(page, "needle")
    assert 0 < frame(page, "needle").bounding_box()["y"] < 700
    for name in "needle", "needle2", "needle":
        page.keyboard.press("Enter")
        assert page.text_content("#details strong") == name


def test_names_stay_text(page, show):
    name = "]]></script><img src=x onerror=document.title=1>&amp\\\"'"
    show(f"app;{name} 1\n", options=["--title", name])
    page.locator("#frames > g").last.click()
    page.locator("#frames > g").last.hover()
    assert page.text_content("#details strong") == name
    assert page.title() == page.text_content("#title") == name
    assert page.locator("img").count() == 0


def test_a_stack_100_000_deep_opens_at_its_root_and_is_searched_whole(page, show):
    show("app;" + "again;" * 99_998 + "leaf 3\napp;flat 1\n")
    assert 0 < frame(page, "all").bounding_box()["y"] < 700
    assert search(page, "^leaf$") == "Matched: 75.00%"


def test_a_difference_shows_both_sides(page, show):
    show("app;kept 500\napp;old 500\n", "app;kept 510\napp;fresh 1490\n")
    frame(page, "kept").hover()
    assert "+2.0% within noise" in " ".join(page.inner_text("#details").split())
    assert search(page, "kept") == "Matched: 50.00% → 25.50%"
    assert {"old", "fresh"} < drawn(page).names

    page.select_option("#widths", "before")
    page.reload()
    assert drawn(page).names == {"all", "app", "kept", "old"}
    assert width(page, "old") == width(page, "kept")
