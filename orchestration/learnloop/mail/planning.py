"""Makes the day's plan from the tables and the home's records, and adds to those records."""

from collections.abc import Mapping
from datetime import date

import polars as pl

from learnloop.home import Home
from learnloop.home.runs import read_runs
from learnloop.mail.arms import keep_arms, read_arms
from learnloop.mail.ledger import open_ledger
from learnloop.mail.refusals import Refusals
from learnloop.settings import Settings
from learnloop.settings.schema import DISPLAY_NAME
from learnloop_ml.core.fit_result import Tables
from learnloop_ml.outreach.history import combine_history
from learnloop_ml.outreach.holdout import assign_arms
from learnloop_ml.outreach.plan import Records, plan_contacts

PEOPLE = [
    *["learner_id", "household_id", "contact_email", "contact_allowed"],
    *["age", "program", "country", "timezone", "signed_up_on"],
]


def make_plan(
    home: Home,
    tables: Tables,
    raw: Mapping[str, pl.LazyFrame],
    as_of: date,
    settings: Settings,
    needs_contract: bool = True,
    is_stale: bool = False,
) -> pl.DataFrame:
    """`raw` has the input tables `learners`, `contracts` and `messages`, as far as they are known."""
    outreach, is_look_back = settings.outreach, read_runs(home).is_look_back
    names = raw["learners"].select(
        "learner_id",
        pl.coalesce(pl.selectors.matches(f"^{DISPLAY_NAME}$"), pl.lit(None, pl.String)).alias(DISPLAY_NAME),
    )
    learners = tables["learners"].select(PEOPLE).join(names, on="learner_id", how="left").collect()
    if outreach.holdout_share:
        people = assign_arms(learners, outreach, read_arms(home, outreach.experiment))
        keep_arms(home, outreach.experiment, people)
    else:
        people = assign_arms(learners, outreach)

    with open_ledger(home) as ledger:
        planned = ledger.planned()
        history = combine_history(ledger.history(), raw["messages"].collect(), planned, settings.timezone, outreach)
        if is_look_back:
            history = history.filter(pl.col("sent_on") < as_of)
        records = Records(people, Refusals(home).suppressions, raw["contracts"].collect(), history, planned)
        plan = plan_contacts(
            tables, records, as_of, outreach, zone=settings.timezone, needs_contract=needs_contract, is_stale=is_stale
        )
        # Nothing of a look back is sent, so it leaves no trace.
        if not is_look_back:
            ledger.record_plan(plan, as_of)
            if outreach.holdout_share:
                ledger.record_qualifications(plan, outreach.experiment, as_of)
    return plan
