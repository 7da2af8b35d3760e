"""The page, in a real browser."""

import os
import shutil

import pytest
from references import ours

from tokmill.view import compare

HOSTILE = '<script>document.title="ran"</script><img/src=x/onerror=alert(1)>"&amp;'


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, env=os.environ | {"LD_PRELOAD": ""})  # no sanitizer


def opened(browser, html, **options):
    page = browser.new_page(**options)
    page.set_content(html)
    return page


@pytest.mark.parametrize("form", ["html", "_repr_html_"])
def test_markup_in_a_text_or_a_name_stays_text(browser, form):
    page = opened(browser, getattr(compare({HOSTILE: ours("r50k")}, HOSTILE), form)())
    assert "".join(page.locator("bdi").all_text_contents()) == HOSTILE
    assert page.locator("li").text_content().startswith(HOSTILE)
    assert page.locator("script, img, [onerror], [src]").count() == 0


def test_hovering_shows_the_id_and_bytes(browser):
    page = opened(browser, ours("r50k").show("hello world🦉").html())

    def shown(number):
        cell = page.locator(".cell").nth(number)
        cell.hover()
        return cell.evaluate("cell => getComputedStyle(cell, '::after').content")

    assert "id 995, token Ġworld, bytes 20 77 6f 72 6c 64" in shown(1)
    assert all(part in shown(2) for part in ("id 8582", "bytes f0 9f", "id 99", "bytes a6", "id 231", "bytes 89"))


def test_it_fits_a_phone_and_follows_the_dark_theme(browser):
    html = compare(
        {name: ours(name) for name in ("r50k", "bert")}, f"{'x' * 300} and {'请考试' * 40}{' ' * 200}."
    ).html()
    colours = []
    for scheme in ("light", "dark"):
        page = opened(browser, html, viewport={"width": 360, "height": 640}, color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        colours.append(page.evaluate("getComputedStyle(document.body).color"))
    assert colours == ["rgb(0, 0, 0)", "rgb(255, 255, 255)"]
