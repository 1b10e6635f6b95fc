"""The work list and the learner pages in a real browser."""

import polars as pl
import pytest

from tests.support.pages import DESKTOP, MARKUP, PHONE, browser_page, fits, get, publish


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_from_the_work_list_to_a_learner(address, tables, width):
    with browser_page(width) as page:
        page.goto(f"{address}/worklist")
        assert page.locator("tbody tr").count() == 3
        assert MARKUP in page.inner_text("table") and fits(page)

        page.select_option("[name=reason]", "falling_behind")
        page.select_option("[name=course]", "Maths")
        page.get_by_role("button", name="Filter").click()
        page.wait_for_url("**course=Maths**")
        assert page.locator("tbody a").all_inner_texts() == ["bob@example.com"]
        with page.expect_download() as download:
            page.get_by_text("Download 1 as CSV").click()
        assert pl.read_csv(download.value.path()).select("learner_id", "why").rows() == [("bob@example.com", "'=1+1")]

        page.goto(f"{address}/worklist")
        page.select_option("[name=plan]", MARKUP)
        page.get_by_role("button", name="Filter").click()
        page.wait_for_url("**plan=**")
        page.locator("tbody a").click()
        page.wait_for_url("**/learners/**")
        assert page.inner_text("h1") == tables["learners"]["learner_id"][2] and fits(page)

        page.get_by_label("Learner id").fill("ann")
        page.get_by_role("button", name="Open").click()
        page.wait_for_url("**/learners/ann")
        assert "80%" in page.inner_text("#risks") and "42 is still to come" in page.inner_text("#risks")
        assert "Wednesday from 18:00" in page.inner_text("#hours") and page.locator("#hours td").count() == 56
        popular, alike, shared = (bar.bounding_box()["width"] for bar in page.locator(".strength i").all()[:3])
        assert (popular / alike, shared) == (pytest.approx(3, rel=0.02), 0)
        assert page.locator("#ranks details[open] .ranked span").all_inner_texts() == ["c", "Fractions", MARKUP]
        assert page.locator("#strengths a").all_inner_texts() == ["Fractions"]
        assert page.locator("img, script").count() == 0 and fits(page)


def test_a_long_list_has_pages_and_downloads_whole(address, home, tables):
    long = pl.concat([tables["worklist"].head(1)] * 250).with_columns(priority=pl.int_range(1, 251))
    publish(home, tables | {"worklist": long}, long["due_on"][0])
    first, last = (get(address, f"/worklist?page={page}").text for page in (1, 3))
    assert (first.count("/learners/ann"), "Next page" in first) == (100, True)
    assert (last.count("/learners/ann"), "Next page" in last) == (50, False)
    assert len(get(address, "/worklist.csv").text.splitlines()) == 251
