import shutil
from contextlib import contextmanager

import pytest

import arcspan

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
expect = playwright.expect
expect.set_options(timeout=120_000)  # The first grammar may have to compile.

FLAGS = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in FLAGS.split())]
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@contextmanager
def visit(browser, server, path):
    """The page must raise no error and ask no other site for anything."""
    with browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: server.url in request.url or faults.append(request.url))
        page.goto(server.url + path)
        yield page
        assert not faults


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path()


def test_typing_stepping_and_downloading(browser, server):
    with visit(browser, server, "/") as page:
        page.fill("#text", "Bees hum. We saw <script>alert(1)</script> & 5% of $x with a glass.")
        expect(page.locator("#dependencies")).to_contain_text("Bees")
        page.get_by_label("Next sentence").click()
        expect(page.locator("#dependencies")).to_contain_text("&")
        assert page.locator(".pictures svg").count() == len(server.send("/info").json["trees"])
        assert not page.locator("main script").count()
        best = page.inner_text("#odds")
        page.get_by_label("Next tree").first.click()
        expect(page.locator("#odds")).not_to_have_text(best)
        assert [one.comment("rank") for one in arcspan.read(downloaded(page, "CoNLL-U"))] == ["2"]
        page.select_option("#scope", "all")
        assert [one.comment("rank") for one in arcspan.read(downloaded(page, "CoNLL-U"))][-5:] == list("12345")
        assert r"\begin{dependency}" in downloaded(page, "LaTeX").read_text()
        page.fill("#k", "1000")
        expect(page.locator("#parse-error")).to_contain_text("100")
        page.fill("#k", "1")
        page.fill("#text", "")
        expect(page.locator("#result")).to_be_hidden()


def test_a_model_with_only_constituents(browser, small_server):
    with visit(browser, small_server, "/") as page:
        expect(page.locator("#constituents")).to_contain_text("VP")
        expect(page.locator("#dependencies")).to_be_hidden()
        assert downloaded(page, "Brackets").read_text().startswith("(ROOT (S (NP (NNP Carol))")


def test_editing_a_grammar_fills_the_chart(browser, server):
    with visit(browser, server, "/#grammar") as page:
        expect(page.locator("#verdict")).to_contain_text("2 trees. Probability: 0.00378")
        page.fill("#rules", "S -> A B\nA -> '<b>'\nB -> '&'")
        page.fill("#words", "<b> &")
        expect(page.locator("#verdict")).to_have_text("One tree.")
        expect(page.locator("#cell-stepper")).to_contain_text("Cell 3 of 3")
        expect(page.locator("#chart td.source b")).to_have_text(["B", "A"])
        expect(page.locator("#chart i")).to_have_text(["&", "<b>"])
        page.get_by_label("Previous cell").click()
        expect(page.locator("#chart td.waiting b")).to_have_text(["S"])
        page.fill("#words", "<b> owls")
        expect(page.locator("#verdict")).to_contain_text("owls")
        page.fill("#rules", "S -> 'tea' [0.5]")
        expect(page.locator("#grammar-error")).to_contain_text("line 1")


def test_the_reference(browser, server):
    with visit(browser, server, "/docs") as page:
        expect(page.locator("#routes")).to_contain_text("k_best")
