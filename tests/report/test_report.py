"""The report in a real browser."""

import re
import shutil
from contextlib import contextmanager
from datetime import date, timedelta

import pytest
from playwright.sync_api import sync_playwright

from learnloop.areas import area_names

MARKUP = "<b>x</b></script><img src=x onerror=alert(1)>"


@contextmanager
def opened(report, width):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, problems = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        yield page
        assert problems == []


@pytest.mark.parametrize("width", [390, 1280])
def test_every_area_draws_its_charts_offline_and_fits_the_screen(simulated_home, width):
    with opened(simulated_home.report, width) as page:
        for section in ["overview", *area_names()]:
            charts = page.locator(f"#{section} figure").count()
            assert (
                charts == page.locator(f"#{section} figure:has(svg.main-svg):has(figcaption p:not(:empty))").count() > 0
            )
        assert "Revenue at risk" in page.inner_text("#overview")
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_report_names_no_learner(simulated_home):
    own_part = simulated_home.report.read_text().partition("</main>")[0]
    assert "Subscribers" in own_part
    assert not re.search(r'"L\d{4}"|>L\d{4}<|@example\.com', own_part)


def test_a_plans_name_stays_text_and_a_skipped_area_says_what_it_needs(run_tables):
    start = date(2024, 1, 1)
    contracts = [
        {
            "learner_id": str(learner),
            "plan": MARKUP,
            "starts_at": start + timedelta(30 * term),
            "ends_at": start + timedelta(30 * term + 30),
        }
        for learner in range(200)
        for term in range(1 + learner % 9)
    ]
    home = run_tables({"contracts": contracts}, date(2024, 9, 1), ["retention", "recommend"])
    with opened(home.report, 1280) as page:
        assert MARKUP in page.inner_text("#retention")
        assert page.locator("main img").count() == 0
        assert "It needs" in page.inner_text("#recommend")
