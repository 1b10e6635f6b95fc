"""Whom a message speaks to, and how it tells the learners at one address apart."""

from datetime import date

import polars as pl

from learnloop_ml.outreach.settings import OutreachSettings

DAYS_IN_YEAR = 365.25


def describe_audience(people: pl.DataFrame, as_of: date, settings: OutreachSettings) -> pl.DataFrame:
    """For every learner at the mailboxes in hand, from `age` at sign-up, `signed_up_on`, `program` and `display_name`:

    - `audience`: a `parent`, the `learner`, or `shared` where the reader may be any of several learners.
    - `siblings`: how many others the same reader has.
    - `told_apart_by`: the first of `display_name`, `birth_order`, `program` and `signed_up_on` that fits no sibling.
    """
    # The true age lies less than a year above this.
    age = pl.col("age") + (as_of - pl.col("signed_up_on")).dt.total_days() / DAYS_IN_YEAR
    is_young = age < settings.parent_below_age
    is_child = {
        "by_age": is_young.fill_null(is_young.any().over("mailbox")),
        "parent": pl.lit(True),
        "learner": pl.lit(False),
    }[settings.reader]
    people = people.with_columns(age=age, is_child=is_child)

    group = ["mailbox", "is_child"]
    siblings = pl.len().over(group) - 1
    ages_differ = (pl.col("age").sort().diff().min() >= 1) & (pl.col("age").null_count() == 0)

    def is_own(column: str) -> pl.Expr:
        return pl.col(column).is_not_null() & (pl.len().over(*group, column) == 1)

    marks = {
        "display_name": pl.col("display_name").is_not_null(),
        "birth_order": pl.col("is_child") & ages_differ.over(group),
        "program": is_own("program"),
        "signed_up_on": is_own("signed_up_on"),
    }
    return people.select(
        "learner_id",
        audience=pl.when("is_child")
        .then(pl.lit("parent"))
        .when(siblings == 0)
        .then(pl.lit("learner"))
        .otherwise(pl.lit("shared")),
        siblings=siblings.cast(pl.Int32),
        told_apart_by=pl.coalesce(pl.when(fits).then(pl.lit(name)) for name, fits in marks.items()),
        birth_order=pl.when(marks["birth_order"]).then(pl.col("age").rank("ordinal", descending=True).over(group)),
    )
