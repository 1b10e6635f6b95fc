"""A simulated children's learning subscription, as the input tables. Wins on it show correctness, not quality."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from learnloop_ml.simulate.catalogue import build_catalogue, draw_launches
from learnloop_ml.simulate.history import History, price_factor
from learnloop_ml.simulate.people import draw_links, draw_people
from learnloop_ml.simulate.truth import Truth
from learnloop_ml.simulate.visits import draw_visits


@dataclass(frozen=True)
class Business:
    tables: dict[str, pl.DataFrame]
    truth: Truth
    traits: pl.DataFrame
    """Each learner's hidden motivation, loyalty, usual hour and so on."""

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in self.tables.items():
            table.write_parquet(folder / f"{name}.parquet")


def simulate(
    learners: int,
    as_of: date,
    days: int = 730,
    seed: int = 0,
    truth: Truth = Truth(),  # noqa: B008
    campaign: Callable[[pl.DataFrame], pl.Series] | None = None,
) -> Business:
    """The logs of the `days` days before `as_of`. `campaign` picks, from the learners table, who may get messages."""
    rng, start = np.random.default_rng(seed), as_of - timedelta(days)
    calendar = pl.date_range(start, as_of, closed="left", eager=True)

    def dated(day: str) -> pl.Expr:
        return pl.lit(start) + pl.duration(days=day)

    def past(moment: pl.Expr) -> pl.Expr:
        return pl.when(moment < as_of).then(moment)

    learner_id = _named("L", "learner").alias("learner_id")
    people, catalogue = draw_people(learners, days, truth, rng), build_catalogue()
    learner_table = people.select(
        learner_id,
        signed_up_at=dated("first_day"),
        household_id=_named("H", "household"),
        age="age",
        program=pl.col("favourite_subject").replace_strict({1: "reading"}, default="maths and science"),
        country="country",
        timezone="timezone",
        trial_ends_at=dated("first_day") + timedelta(truth.trial_days),
        contact_email=pl.format("family{}@example.com", "household"),
        contact_allowed="contact_allowed",
    )
    people = people.with_columns(in_campaign=campaign(learner_table) & people["contact_allowed"] if campaign else False)
    history = History(people, calendar, truth, rng)
    active = history.active_days()
    visits = draw_visits(people[active["learner"]].with_columns(date=calendar[active["day"]]), truth, rng)
    plan_names = pl.col("plan").replace_strict(
        dict(enumerate(plan.name for plan in truth.plans)), return_dtype=pl.String
    )

    tables = {
        "learners": learner_table,
        "contracts": history.terms().select(
            learner_id,
            plan=plan_names,
            starts_at=dated("starts"),
            ends_at=dated("ends"),
            price="price",
            auto_renew=pl.lit(True),
            cancel_requested_at=past(dated("requested")),
        ),
        "sessions": visits.filter(pl.col("started_at") < as_of).select(
            learner_id,
            "started_at",
            past(pl.col("started_at") + pl.duration(minutes="minutes")).alias("ended_at"),
            *["completed", "played_game", "score", "mood", "difficulty"],
        ),
        "launches": draw_launches(visits, rng)
        .filter(pl.col("launched_at") < as_of)
        .select(learner_id, _named("C", "item").alias("content_id"), "launched_at", "duration_seconds", "completed"),
        "content": catalogue.select(
            _named("C", "item").alias("content_id"),
            *["title", "folder", "kind"],
            url=pl.format("https://example.com/lessons/{}", "item"),
            published_at=pl.lit(start),
        ),
        "offers": _offers(calendar, truth),
        "links": draw_links(people, rng)
        .filter(pl.col("day") < days)
        .select(learner_id, other_id=_named("L", "other"), created_at=dated("day")),
    }
    if truth.welcome_days:
        tables["assignments"] = people.drop_nulls("is_welcomed").select(
            learner_id,
            experiment=pl.lit("onboarding"),
            variant=pl.col("is_welcomed").replace_strict({True: "the welcome pack", False: "control"}),
            assigned_at=dated("first_day"),
        )
    if campaign:
        messages, sent_at = history.messages(), dated("day").cast(pl.Datetime("us")) + timedelta(hours=7)
        luck = pl.lit(rng.random(len(messages)))
        tables["messages"] = messages.select(
            learner_id,
            sent_at=sent_at,
            opened_at=pl.when(luck < truth.open_chance).then(sent_at + timedelta(hours=2)),
            clicked_at=pl.when(luck < truth.open_chance * truth.click_chance).then(sent_at + timedelta(hours=3)),
        )
    return Business(tables, truth, people.with_columns(learner_id).drop("learner"))


def _named(prefix: str, number: str) -> pl.Expr:
    return prefix + pl.col(number).cast(pl.String).str.zfill(4)


def _offers(calendar: pl.Series, truth: Truth) -> pl.DataFrame:
    plans = pl.DataFrame(
        {"plan": plan.name, "price": plan.price, "billing_months": plan.months} for plan in truth.plans
    )
    return (
        pl.DataFrame({"starts_at": calendar, "factor": [price_factor(day, truth) for day in calendar]})
        .filter(pl.col("factor").ne_missing(pl.col("factor").shift()))
        .with_columns(ends_at=pl.col("starts_at").shift(-1), is_promotion=pl.col("factor") < 1)
        .join(plans, how="cross")
        .with_columns((pl.col("price") * pl.col("factor")).round(2))
        .drop("factor")
    )
