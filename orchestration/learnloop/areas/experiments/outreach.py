"""Outreach's own experiments, from the home's records."""

import polars as pl

from learnloop.areas.outreach.history import message_history
from learnloop.mail.arms import read_arms
from learnloop.mail.ledger import open_ledger
from learnloop.steps import Inputs
from learnloop_ml.experiments import campaigns
from learnloop_ml.outreach.holdout import assign_arms
from learnloop_ml.outreach.settings import OutreachSettings
from learnloop_ml.outreach.triggers import REASONS


def own_assignments(inputs: Inputs, taken: list[str]) -> pl.DataFrame | None:
    """Rows like those of `assignments`, whose experiments have the `taken` names. None before the first message."""
    settings, draw = inputs.settings.outreach, inputs.settings.outreach.experiment
    messages = message_history(inputs).with_columns(pl.when(pl.col("reason").is_in(list(REASONS))).then("reason"))
    if messages.is_empty():
        return None
    with open_ledger(inputs.store.home) as ledger:
        record = ledger.qualifications().filter(pl.col("qualified_on") < inputs.as_of).sort("qualified_on")
    start = settings.campaign_starts_on or campaigns.campaign_start(record, messages)
    parts = [campaigns.qualified_learners(record, start)]

    first_draw, recorded_from = record.select("draw", "qualified_on").row(0) if len(record) else (draw, inputs.as_of)
    if start < recorded_from and first_draw == draw:
        learners = inputs["learners"].select("learner_id", "signed_up_on", "household_id", "contact_email").collect()
        arms = assign_arms(learners, settings, read_arms(inputs.store.home, draw))
        parts.append(campaigns.whole_arms(arms, draw, start, recorded_from))
    rows = pl.concat(parts, how="diagonal")
    return campaigns.as_experiments(rows, messages, inputs.settings.experiments.activity_days, taken)


def planned_shares(observed: pl.LazyFrame, settings: OutreachSettings) -> dict[str, dict[str, float]]:
    """The split that the settings give each of the current draw's experiments."""
    controls = {
        campaigns.MESSAGES: (settings.holdout_share, "treatment"),
        campaigns.WHOLE_ARMS: (settings.holdout_share, "treatment"),
        campaigns.SEND_TIME: (settings.usual_hour_share, "personal"),
        campaigns.ITEMS: (settings.popular_items_share, "personal"),
    }
    shares = {}
    for test, name in campaigns.own_names(observed, settings.experiment).items():
        share, variant = controls[test]
        # A test that has been turned off no longer says what its split was.
        if 0 < share < 1:
            shares[name] = {"control": share, variant: 1 - share}
    return shares
