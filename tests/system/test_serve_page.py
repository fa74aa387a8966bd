"""The web page in Chromium. The profile is that of write_shop()."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from harness.browser import chromium
from harness.paths import ROOT
from harness.processes import run
from harness.server import Server
from harness.stacks import Stacks
from harness.timed_profile import START, Sample, write_shop, write_timed_profile

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

PLOT_LEFT, PLOT_RIGHT = 44, 12


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(write_shop(tmp_path_factory.mktemp("page") / "shop.pprof")) as running:
        yield running


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        page = browser.new_page(timezone_id="UTC", viewport={"width": 1300, "height": 800})
        page.set_default_timeout(60_000)
        yield page


@pytest.fixture
def blank(tab):
    """Fails the test if the page throws, breaks its policy, or loads from elsewhere."""
    faults, visited = [], set()

    def on_request(request):
        # Not by the tab's URL: a request for a page's icon can be seen after the page has gone.
        host = urlsplit(request.url.removeprefix("blob:")).netloc
        if request.is_navigation_request():
            visited.add(host)
        elif host not in visited:
            faults.append(request.url)

    def on_console(message):
        faults.extend([] if "Failed to load resource" in message.text else [message.text])

    def on_error(error):
        faults.append(error)

    tab.goto("about:blank")
    tab.emulate_media(color_scheme="light")
    listeners = {"pageerror": on_error, "request": on_request, "console": on_console}
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


@pytest.fixture
def page(blank, server):
    blank.goto(server.link)
    shows(blank, "8,000 samples")
    expect(blank.locator("#services button")).to_have_count(3)
    return blank


def shows(page, facts):
    """Also waits for the timeline, which loads apart, and for what is redrawn to fit beside it."""
    expect(page.locator("#profile hgroup")).to_contain_text(facts)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    page.evaluate("new Promise((r) => requestAnimationFrame(() => requestAnimationFrame(r)))")


def view(page):
    fields = parse_qs(page.evaluate("location.hash.slice(1)"))
    return {key: "&".join(values) for key, values in fields.items()}


def seconds(text):
    return [float(end) - START for end in text.split("..")]


def point(page, second, y=80):
    box = page.locator("#chart").bounding_box()
    x = PLOT_LEFT + (box["width"] - PLOT_LEFT - PLOT_RIGHT) * second / 100
    return box["x"] + x, box["y"] + y


def drag(page, start, end, y=80):
    page.mouse.move(*point(page, start, y))
    page.mouse.down()
    page.mouse.move(*point(page, end, y), steps=2)
    page.mouse.up()


def frame(page, name):
    title = page.locator("title", has_text=re.compile(rf"^{re.escape(name)} \("))
    return page.locator("#frames > g", has=title).first


def width(page, name):
    return float(frame(page, name).locator("rect").get_attribute("width"))


def names(page):
    return page.locator("#functions .body .name")


def row(page, name):
    return page.locator("#functions .body .row", has=page.get_by_text(name, exact=True))


def test_the_timeline_stacks_the_services(page):
    services = page.locator("#services button")
    expect(services).to_have_text(["api.service75.0%", "db20.0%", "cron5.0%"])
    page.mouse.move(*point(page, 70.2))
    tip = page.locator(".plot .tip")
    expect(tip).to_contain_text("Dec 25, 00:01:10.00 – 00:01:10.50")
    rates = ["api.service0.800", "db0.160", "cron0.040", "total1.000"]
    expect(tip.locator("tr")).to_have_text(rates)
    api, _, cron = (area.bounding_box() for area in page.locator(".areas path").all())
    assert api["height"] / (api["y"] + api["height"] - cron["y"]) == pytest.approx(0.8, abs=0.01)

    page.select_option("#by", "pid")
    expect(services).to_have_text(["1075.0%", "2020.0%", "305.0%"])


def test_dragging_chooses_stretches_moves_and_clears_a_range(page):
    drag(page, 30, 10)
    shows(page, "1,200 samples")
    assert seconds(view(page)["range"]) == [10, 30]
    expect(frame(page, "compress")).to_have_count(0)
    expect(page.locator("#services button").first).to_have_text("api.service66.7%")

    drag(page, 30, 40)
    shows(page, "1,800 samples")
    drag(page, 25, 75, y=12)
    shows(page, "3,000 samples")
    assert seconds(view(page)["range"]) == [60, 90]
    expect(frame(page, "hash")).to_have_count(0)

    page.mouse.click(*point(page, 5))
    shows(page, "8,000 samples")
    page.go_back()
    shows(page, "3,000 samples")


def test_zooming_the_timeline_and_typing_a_window(page):
    drag(page, 40, 60)
    page.click("#zoom")
    expect(page.locator("#window summary")).to_contain_text("00:00:40")
    expect(page.locator(".axes .time").first).to_have_text("00:00:40")
    shows(page, "1,600 samples")

    page.click("#window summary")
    page.get_by_label("From", exact=True).fill("2026-12-25T00:00:55")
    page.keyboard.press("Enter")
    shows(page, "500 samples")
    page.get_by_role("button", name="All", exact=True).click()
    shows(page, "8,000 samples")


def test_the_graph_zooms_and_searches_as_the_svg_does(page):
    whole = width(page, "all")
    frame(page, "reply").locator("rect").click()
    assert width(page, "compress") == pytest.approx(whole * 0.75, abs=0.1)
    assert view(page)["z"] == "api&main&reply"
    drag(page, 0, 50)
    shows(page, "3,000 samples")
    assert width(page, "hash") == whole

    page.keyboard.press("Escape")
    page.keyboard.press("/")
    page.keyboard.type("lex")
    expect(page.locator("#matched")).to_have_text("Matched: 50.00%")
    expect(names(page)).to_have_text(["lex"])
    assert view(page).keys() == {"window", "range", "s"}


def test_colours_are_the_svgs_in_both_schemes(flamed, page, server, tmp_path):
    def colours():
        found = []
        for scheme in "light", "dark":
            page.emulate_media(color_scheme=scheme)
            fill = "(rect) => getComputedStyle(rect).fill"
            found += [frame(page, name).locator("rect").evaluate(fill) for name in ("api", "lex")]
        return found

    ours = colours()
    (tmp_path / "flamed.svg").write_bytes(server.get("/profile", format="svg").body)
    page.goto((tmp_path / "flamed.svg").as_uri())
    assert colours() == ours
    assert len(set(ours)) == 4


def test_filters(page):
    page.locator("#services button", has_text="db").click()
    shows(page, "1,600 samples")
    expect(page.locator("#services button")).to_have_text(["db100.0%"])
    page.locator(".chip").click()
    shows(page, "8,000 samples")

    page.fill("#filter", "api")
    options = page.locator("#suggestions button")
    expect(options).to_have_text(["processapi60.0 s", "unitapi.service60.0 s"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    shows(page, "6,000 samples")
    page.fill("#filter", "unit=dock*")
    page.keyboard.press("Enter")
    shows(page, "7,600 samples")
    page.fill("#filter", "30")
    page.keyboard.press("Enter")
    expect(page.locator(".notice h2")).to_have_text("No samples")
    assert view(page) == {"unit": "api.service&dock*", "pid": "30"}
    page.keyboard.press("Backspace")
    shows(page, "7,600 samples")


def test_the_table_sorts_and_follows_calls(page):
    by_self = ["compress", "lex", "hash", "plan", "tick", "main", "reply", "parse", "serve"]
    expect(names(page)).to_have_count(9)
    assert names(page).all_inner_texts()[:5] == by_self[:5]
    page.get_by_role("button", name="Total").click()
    expect(names(page).first).to_have_text("main")
    page.get_by_role("button", name="Total").click()
    expect(names(page).first).to_have_text("tick")
    page.get_by_role("button", name="Function").click()
    expect(names(page)).to_have_text(sorted(by_self))

    expect(row(page, "plan")).to_have_text("plan6.00 s7.5%16.0 s20.0%")
    row(page, "lex").click()
    expect(page.locator("#callers .row")).to_have_text(["parse20.0 s66.7%", "plan10.0 s33.3%"])
    expect(page.locator("#frames .match")).to_have_count(2)
    page.locator("#callers .row", has_text="plan").click()
    expect(page.locator("#callees .row")).to_have_text(["lex10.0 s62.5%", "plan6.00 s37.5%"])


def test_comparing_two_ranges(page):
    page.click("#compare")
    shows(page, "Before: 3,000 samples")
    shows(page, "After: 5,000 samples")
    expect(frame(page, "compress")).to_have_class("up4 new")
    expect(frame(page, "hash")).to_have_class("down4 gone")
    assert names(page).all_inner_texts()[:2] == ["compress", "hash"]
    expect(row(page, "compress").locator(".grew").first).to_have_text("+600 ms/snew")

    # Ranges of different lengths are compared second for second.
    page.get_by_role("button", name="Before", exact=True).click()
    drag(page, 10, 20)
    shows(page, "Before: 600 samples")
    expect(frame(page, "parse")).to_have_class("same")
    expect(row(page, "hash").locator(".shrank").first).to_contain_text("200 ms/sgone")
    page.click("#download summary")
    expect(page.locator("#download small")).to_have_text([".svg", ".folded"])
    page.click("#compare")
    shows(page, "Flame graph5,000 samples")


def test_a_link_restores_the_whole_view_and_holds_no_token(page, server):
    drag(page, 60, 90)
    page.click("#compare")
    page.locator("#services button").first.click()
    shows(page, "After: 2,400 samples")
    page.click("#options summary")
    page.get_by_label("Draw downwards").check()
    expect(page.locator(".stage.inverted")).to_be_visible()
    page.click("#options summary")
    frame(page, "reply").locator("rect").click()
    page.select_option("#widths", "after")
    page.get_by_role("button", name="Total change").click()
    row(page, "reply").click()
    page.fill("#search", "re")

    def everything():
        parts = page.locator("#frames, #functions, #calls, #chart, hgroup, .chips")
        return parts.evaluate_all("(parts) => parts.map((part) => part.textContent)")

    link, expected = page.evaluate("location.href"), everything()
    assert server.token not in link
    page.goto("about:blank")
    page.goto(link)
    shows(page, "After: 2,400 samples")
    expect(page.locator(".band")).to_have_count(2)
    assert everything() == expected


def test_a_download_is_of_the_view(flamed, page):
    drag(page, 0, 10)
    page.locator("#services button", has_text="cron").click()
    shows(page, "40 samples")
    page.click("#download summary")
    with page.expect_download() as download:
        page.click("#download [value=pprof]")
    assert download.value.suggested_filename == "flamed.pb.gz"
    folded = run(flamed, "report", download.value.path(), "--format=folded", "-o-").stdout
    assert Stacks.parse(folded).counts == {("cron", "tick"): 40}


def test_names_stay_text(blank, tmp_path):
    names_ = ["<img src=x onerror=alert(1)>", "</script>&lt;\"'\\", "a=b&c#d%20 ✓"]
    samples = [Sample(0, {"comm": name, "unit": name}, ("main", name), 9) for name in names_]
    with Server(write_timed_profile(tmp_path / "<b>&amp;.pprof", samples, 1)) as server:
        blank.goto(server.link)
        expect(blank.locator("#origin")).to_have_text("<b>&amp;.pprof")
        for name in names_:
            expect(frame(blank, name)).to_be_visible()
            row(blank, name).click()
            expect(blank.locator(".subject")).to_have_text(name)
            blank.locator("#services").get_by_text(name, exact=True).click()
            shows(blank, f"Flame graph of {name}9 samples")
            expect(blank.locator(".chip span")).to_have_text(name)
            blank.locator(".chip").click()
        expect(blank.locator("main img, main script")).to_have_count(0)


def test_narrow_frames_can_be_hovered_found_and_zoomed(blank, tmp_path):
    stacks = tmp_path / "wide.folded"
    stacks.write_text("".join(f"app;f{n:04};leaf 1\n" for n in range(5000)) + "app;g;leaf 50\n")
    with Server(stacks, "--first-frame=comm") as server:
        blank.goto(server.link)
        expect(blank.locator(".hint")).to_contain_text("record with --sample-times")
        shows(blank, "5,050 samples")
        assert blank.locator("#profile *").count() < 1000
        box = frame(blank, "app").locator("rect").bounding_box()
        blank.mouse.move(box["x"] + box["width"] / 2, box["y"] - 9)
        expect(blank.locator("#details strong")).to_have_text(re.compile(r"f25\d\d"))
        blank.mouse.click(box["x"] + box["width"] - 3, box["y"] - 9)
        assert view(blank)["z"] == "app&g"

        blank.click("#reset")
        blank.fill("#search", "f4321")
        blank.keyboard.press("Enter")
        expect(blank.locator("#details strong")).to_have_text("f4321")
        blank.fill("#search", "^[fg]")
        expect(blank.locator("#frames .match")).to_have_count(100)
        blank.keyboard.press("Enter")
        expect(blank.locator("#details strong")).to_have_text("g")
        blank.fill("#search", "")
        blank.get_by_role("button", name="Function").click()
        blank.locator("#functions").evaluate("(rows) => rows.scrollTo(0, rows.scrollHeight)")
        expect(names(blank).last).to_have_text("leaf")


def test_the_page_asks_for_a_token_and_says_when_the_server_has_gone(blank):
    with Server(ROOT / "tests/data/history-v1") as server:
        blank.goto(f"{server.url}#last=all&token=stale")
        blank.get_by_label("Token").fill(server.token)
        blank.keyboard.press("Enter")
        shows(blank, f"{server.stacks().total:,} samples")
        assert view(blank) == {"last": "all"}
        blank.goto(f"{server.url}#window=1000..2000")
        expect(blank.locator(".notice")).to_contain_text("outside the history")
        expect(blank.locator(".gaps")).to_have_text("not sampled")
    blank.click("#refresh")
    expect(blank.locator(".notice")).to_contain_text("The server does not answer")
