"""Each learner's items and hours: personal ones, or the plain ones against which those are tested."""

import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.outreach.holdout import is_drawn
from learnloop_ml.outreach.settings import OutreachSettings

GROUPS = ["popularity", "content", "collaborative"]
ITEM = pl.Struct(dict.fromkeys(["content_id", "title", "url", "reason"], pl.String) | dict.fromkeys(GROUPS, pl.Float64))
POPULAR = "Popular with other learners"
LONGEST_TITLE = 80
LONGEST_REASON = 160
ABOUT_THE_LEARNER = {
    "”, which you ": "”, which they ",
    "what you have": "what they have",
    "learners like you": "learners like them",
}
"""An item's reason speaks to the learner, and is reworded for any other reader."""


def tidy(text: pl.Expr, longest: int) -> pl.Expr:
    """One line without control characters, cut short. The joiners that Persian and emoji need are kept."""
    visible = text.str.replace_all(r"\s+", " ").str.replace_all(r"[\p{Cc}\p{Cf}--\u200c\u200d]", "").str.strip_chars()
    is_long = visible.str.len_chars() > longest
    return pl.when(is_long).then(visible.str.head(longest - 1) + "…").otherwise(visible).replace("", None)


def with_test_arms(plan: pl.DataFrame, tables: Tables, settings: OutreachSettings) -> pl.DataFrame:
    """Add `send_time_arm` and `items_arm`. Each is empty where its test is off, or a learner lacks either choice."""

    def arm(test: str, plain: str, share: float, needs: list[str]) -> pl.Expr:
        if not share or any(name not in tables for name in needs):
            return pl.lit(None, pl.String)
        choosers = plan.lazy().select("learner_id")
        for name in needs:
            choosers = choosers.join(tables[name], on="learner_id", how="semi")
        has_choice = pl.col("learner_id").is_in(choosers.collect()["learner_id"].implode())
        is_plain = is_drawn(f"{settings.experiment}:{test}", plan["household"], share)
        return pl.when(has_choice).then(pl.when(is_plain).then(pl.lit(plain)).otherwise(pl.lit("personal")))

    items_share = settings.popular_items_share if settings.recommendations else 0
    return plan.with_columns(
        send_time_arm=arm("send_time", "usual", settings.usual_hour_share, ["send_times"]),
        items_arm=arm("items", "popular", items_share, ["recommendations", "popular_items"]),
    )


def with_offers(contacts: pl.DataFrame, tables: Tables, settings: OutreachSettings) -> pl.DataFrame:
    """Add each learner's `recommendations` and the `probabilities` of their times, where those areas could run."""
    learners = contacts.lazy()
    offers = learners.with_columns(
        recommendations=pl.lit([], pl.List(ITEM)), probabilities=pl.lit(None, pl.List(pl.Float64))
    )
    title = pl.coalesce(tidy(pl.col("title"), LONGEST_TITLE), tidy(pl.col("content_id"), LONGEST_TITLE))
    # A reason may quote a title too.
    reason = pl.col("reason").cast(pl.String).str.replace(f"“([^”]{{{LONGEST_TITLE}}})[^”]+”", "“${1}…”")
    reason = pl.when(audience="learner").then(reason).otherwise(reason.str.replace_many(ABOUT_THE_LEARNER))

    def listed(items: pl.LazyFrame, takers: pl.LazyFrame) -> pl.LazyFrame:
        return (
            items.filter(pl.col("rank") <= settings.recommendations)
            .join(takers.select("learner_id", "audience"), on="learner_id")
            .join(tables["content"].select("content_id", "title", "url"), on="content_id", how="left")
            .with_columns(title=title, reason=tidy(reason, LONGEST_REASON))
            .group_by("learner_id")
            .agg(recommendations=pl.struct(*ITEM.to_schema()).cast(ITEM).sort_by("rank"))
        )

    if "recommendations" in tables:
        offers = offers.update(listed(tables["recommendations"], learners), on="learner_id")
    if "popular_items" in tables:
        no_strengths = {group: pl.lit(None, pl.Float64) for group in GROUPS}
        popular = tables["popular_items"].with_columns(reason=pl.lit(POPULAR), **no_strengths)
        offers = offers.update(listed(popular, learners.filter(items_arm="popular")), on="learner_id")
    if "send_times" in tables:
        slots = (
            tables["send_times"]
            .join(learners.filter(pl.col("send_time_arm").ne_missing("usual")), on="learner_id", how="semi")
            .select("learner_id", pl.col("probabilities").cast(pl.List(pl.Float64)))
        )
        offers = offers.update(slots, on="learner_id")
    return offers.sort("learner_id").collect()
