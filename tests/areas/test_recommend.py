from datetime import date

import polars as pl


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
