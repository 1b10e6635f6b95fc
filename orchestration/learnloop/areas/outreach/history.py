"""The messages that had gone out before the as-of day, for the steps that measure them."""

import polars as pl

from learnloop.mail.ledger import open_ledger
from learnloop.steps import Inputs
from learnloop_ml.outreach.history import combine_history


def message_history(inputs: Inputs) -> pl.DataFrame:
    """`learner_id`, `message_id`, `sent_on` and `reason`, of `send` and of the table `messages`.

    The step must read `messages`, and the settings of `outreach`.
    """
    logged = inputs["messages"].select("learner_id", "sent_at", "reason", message_id="given_id").collect()
    with open_ledger(inputs.store.home) as ledger:
        own, planned = ledger.history().filter(pl.col("sent_on") < inputs.as_of), ledger.planned()
    return combine_history(own, logged, planned, inputs.settings.timezone, inputs.settings.outreach)
