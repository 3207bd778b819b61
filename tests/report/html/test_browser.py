import os
import shutil

import pytest

from fuzz.report.html.page import build_report

CHROMIUM = os.environ.get("UIRFUZZ_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium: install it, or set UIRFUZZ_CHROMIUM")

# WCAG's ratio between each text's colour and the nearest background behind it.
LEAST_CONTRAST = """() => {
    const channels = colour => colour.match(/[\\d.]+/g).map(Number);
    const linear = value => value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4;
    const luminance = colour => {
        const [red, green, blue] = channels(colour).map(linear);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    const ratios = [...document.body.querySelectorAll("*")].map(element => {
        let behind = element;
        while (channels(getComputedStyle(behind).backgroundColor)[3] === 0) behind = behind.parentElement;
        const ratio = luminance(getComputedStyle(element).color)
            / luminance(getComputedStyle(behind).backgroundColor);
        return Math.max(ratio, 1 / ratio);
    });
    return Math.min(...ratios);
}"""
DEAD_LINKS = """() => [...document.links].map(link => link.getAttribute("href"))
    .filter(target => target.startsWith("#"))
    .filter(target => document.querySelectorAll(`[id="${target.slice(1)}"]`).length !== 1)"""
HEADING_LEVELS = "headings => headings.map(heading => Number(heading.tagName[1]))"


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        yield browser.new_page(offline=True)
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a folder's page. It may ask for no other file, and the browser may complain of nothing."""
    noticed, path = [], tmp_path / "page.html"

    def notice(event):
        noticed.append(getattr(event, "url", event))

    def open_page(folder):
        html = (
            (folder / "index.html").read_text("utf-8")
            if (folder / "index.html").exists()
            else build_report(folder).html
        )
        path.write_text(html, encoding="utf-8")
        tab.set_viewport_size({"width": 1400, "height": 800})
        tab.goto(path.as_uri())
        return tab

    events = ("request", "console", "pageerror")
    for event in events:
        tab.on(event, notice)
    yield open_page
    for event in events:
        tab.remove_listener(event, notice)
    assert noticed == [path.as_uri()]


@pytest.mark.parametrize("folder", ["hostile_corpus", "graded_class", "feedback"])
def test_a_page_is_legible_in_light_and_dark_narrow_and_wide(show, request, typed, folder):
    page = show(request.getfixturevalue(folder))
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
    assert len(backgrounds) == 2
    for width in (360, 1400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    levels = page.eval_on_selector_all("h1, h2, h3, h4, h5, h6", HEADING_LEVELS)
    assert all(level <= above + 1 for above, level in zip([0, *levels], levels, strict=False))
    assert page.evaluate(DEAD_LINKS) == []
    assert page.locator("script, img, b, i, th:not([scope])").count() == 0
    assert typed[1] in page.inner_text("main")


def test_a_finding_shows_its_guilty_line_and_a_small_picture(show, hostile_corpus, typed):
    page = show(hostile_corpus)
    assert page.inner_text("h1") == "3 findings"
    assert page.inner_text("mark").strip() == f"// {typed[1]}"
    assert page.inner_text("samp") == typed[1]
    picture = page.locator(".memory svg").bounding_box()
    assert 200 < picture["width"] < 500 and 80 < picture["height"] < 200
    assert page.locator(".plot polyline").first.bounding_box()["height"] > 50


def test_a_cell_of_the_matrix_leads_to_the_students_finding(show, graded_class, typed):
    page = show(graded_class)
    rows = page.locator("#matrix tr").evaluate_all(
        "rows => rows.map(r => [...r.cells].map(c => c.innerText))"
    )
    assert rows == [
        ["Student", "Status", "Mark", "Passed", "Failed", "Not run", "Bugs", "B1", "B2"],
        ["ada", "graded", "61.5", "1", "2", "0", "1", "2", "(1)"],
        [typed[1], "graded", "none", "2", "1", "0", "1", "1", ""],
        ["cy", "graded", "none", "3", "0", "0", "0", "", ""],
        ["di", "does not build", "none", "0", "0", "3", "0", "", ""],
    ]
    page.click("#matrix .excused a")
    assert "# a masked read" in page.inner_text("article:target")


def test_a_students_page_leads_from_a_lost_point_to_its_test_and_its_finding(show, feedback, typed):
    page = show(feedback)
    assert page.inner_text(".totals").split()[:5] == ["Mark", "out", "of", "100", "61.5"]
    lost, stage, cause, *_ = page.locator("#charges tbody td").all_inner_texts()
    assert (lost, stage, cause) == ("38.5", "values", f"{typed[1]} (broken)")
    assert (
        feedback / page.locator("#charges a").last.get_attribute("href")
    ).read_bytes() == b"%t = assert 1 1"
    page.locator("#charges a").first.click()
    assert "# nested views" in page.inner_text("article:target")
