from datetime import date

import polars as pl

from learnloop.areas.recommend.charts import explanation_charts


def test_a_tiny_log_gets_lists_of_what_is_on_offer(run_tables, read_table):
    launches = [("ann", "a"), ("ann", "b"), ("bob", "retired"), ("bob", "preview"), ("bob", "stray")]
    home = run_tables(
        {
            "launches": [
                {"learner_id": who, "content_id": item, "launched_at": date(2024, 3, 1)} for who, item in launches
            ],
            "content": [
                *({"content_id": item} for item in "abc"),
                {"content_id": "retired", "retired_at": date(2024, 3, 2)},
                {"content_id": "preview", "published_at": date(2024, 4, 1)},
            ],
        },
        only=["recommend"],
    )
    lists = read_table(home, "recommendations").group_by("learner_id").agg(pl.col("content_id").sort())
    assert dict(lists.rows()) == {"ann": ["c"], "bob": ["a", "b", "c"]}


def test_every_simulated_learner_gets_ten_unseen_items(simulated_home, read_table):
    lists = read_table(simulated_home, "recommendations")
    assert lists.height == 10 * read_table(simulated_home, "learners").height
    assert lists.join(read_table(simulated_home, "interactions"), on=["learner_id", "content_id"]).is_empty()
    assert lists["reason"].str.starts_with("Often follows").any()


def test_the_explanations_name_no_learner_and_keep_titles_as_text():
    groups = ["popularity", "content", "collaborative"]
    row = {"learner_id": "secret", "rank": 1, "content_id": "x", "reason": "Comes after <i>y</i>"}
    lists = pl.DataFrame([row | dict.fromkeys(groups, 0.5) | {f"{group}_rank": 1 for group in groups}])
    charts = explanation_charts(lists, pl.LazyFrame({"content_id": ["x"], "title": ["<b>x</b>"]}))
    assert len(charts) == 2
    for chart in charts:
        assert "secret" not in chart.figure.to_json()
        assert chart.figure.data[0].y == ("1. &lt;b&gt;x&lt;/b&gt;",)
        assert "<i>" not in chart.figure.data[0].hovertext[0]
