"""Both files of the report in a real browser."""

import re

import pytest

from tests.support.pages import DESKTOP, PHONE, browser_page, fits


def show(page, path):
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-drawn]")


def open_charts(page, section):
    page.locator(f"{section} summary").click()
    for chart in page.locator(f"{section} .chart").all():
        chart.locator("svg.main-svg").first.wait_for()


def test_every_section_has_a_finding_and_up_to_three_charts_in_plain_words(simulated_home):
    with browser_page(DESKTOP) as page:
        show(page, simulated_home.report)
        sections = page.locator(".topic").all()
        assert [section.get_attribute("id") for section in sections[:4]] == [
            "revenue",
            "churn",
            "conversion",
            "forecast",
        ]
        assert len(sections) >= 14 and page.locator("#simulated, .bad").count() == 0
        for section in sections:
            assert re.search(r"\w.*\.$", section.locator(".finding").inner_text())
            assert section.locator("figure").count() == section.locator("figure:has(svg.main-svg)").count() <= 3
        assert not re.search(r"(?i)log.odds|log loss|ndcg|calibration|\bnan\b|\bnull\b", page.inner_text("main"))
        assert fits(page)

        chart, reset = page.locator("#revenue .chart").first, page.locator("#revenue .reset").first
        whole = chart.evaluate("chart => chart.layout.xaxis.range")
        chart.scroll_into_view_if_needed()
        box = chart.locator(".nsewdrag").bounding_box()
        page.mouse.move(box["x"] + 50, box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 200, box["y"] + 120, steps=3)
        page.mouse.up()
        reset.wait_for()
        assert chart.evaluate("chart => chart.layout.xaxis.range") != whole
        reset.click()
        reset.wait_for(state="hidden")
        assert chart.evaluate("chart => chart.layout.xaxis.range") == whole

        cohorts = page.locator("#cohorts .chart").nth(1)
        cohorts.locator(".updatemenu-header").click()
        cohorts.locator(".updatemenu-dropdown-button", has_text="quarterly").click()
        page.wait_for_function("chart => !chart.data[0].visible", arg=cohorts.element_handle())


def test_on_a_phone_it_is_short_with_a_way_back_and_charts_on_a_tap(simulated_home):
    with browser_page(PHONE) as page:
        show(page, simulated_home.report)
        assert page.evaluate("document.documentElement.scrollHeight") < 7000
        page.locator("nav a", has_text="Cohorts").click()
        open_charts(page, "#cohorts")
        assert fits(page) and page.evaluate("scrollY") > 1000
        assert page.locator(".brand").bounding_box()["y"] < 40
        page.locator(".brand").click()
        page.wait_for_function("scrollY == 0")


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_second_page_has_the_models_and_the_input(simulated_home, width):
    with browser_page(width) as page:
        show(page, simulated_home.diagnostics)
        if width == PHONE:
            open_charts(page, "#churn")
        else:
            assert page.locator("figure").count() == page.locator("figure:has(svg.main-svg)").count() > 20
        assert "log loss" in page.inner_text("#overview") and "contracts.parquet" in page.inner_text("#data")
        assert fits(page)


def test_neither_file_names_a_learner(simulated_home):
    for path in (simulated_home.report, simulated_home.diagnostics):
        own_part = path.read_text().partition("</main>")[0]
        assert "subscribers" in own_part
        assert not re.search(r"\b[LH]\d{4}\b|@example\.com|one learner got", own_part)
