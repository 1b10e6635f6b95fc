"""Release 0.2.0 worked out arms and refusals afresh each day. These migrations record them from its last tables."""

import polars as pl

from learnloop.home import Home
from learnloop.home.erasures import read_erasures
from learnloop.mail.arms import keep_arms
from learnloop.mail.consent import NO_MESSAGES, Export, record_export
from learnloop.mail.ledger import open_ledger
from learnloop.settings import Settings
from learnloop.util.frames import scan
from learnloop.util.ids import canonical_id
from learnloop_ml.outreach.holdout import draw_arms
from learnloop_ml.outreach.mailboxes import RECIPIENT, is_placeholder

LEARNER_ID = pl.col("learner_id").map_elements(canonical_id, pl.String)


def keep_drawn_arms(home: Home, settings: Settings) -> None:
    tables = [path for folder in (home.features, home.raw) if (path := folder / "learners.parquet").exists()]
    outreach = settings.outreach
    if not tables or not outreach.holdout_share:
        return
    learners = scan(tables[0]).select("learner_id", "household_id", "contact_email", "contact_allowed").collect()
    if learners["contact_allowed"].count() == 0:
        return  # It made no plan.
    units = learners.select(pl.coalesce("household_id", RECIPIENT, "learner_id")).to_series()
    learners = learners.hstack(draw_arms(units, outreach))
    if (plan := home.outputs / "contact_plan.parquet").exists():
        # The settings may have changed with the upgrade, and the last plan shows some arms as they were.
        learners = learners.update(scan(plan).select("learner_id", "arm").collect(), on="learner_id")

    # Those with a placeholder were drawn as one household. Any who were held out by that are drawn again, and the
    # others, who may have had messages, stay in their arm as households of their own.
    own = draw_arms(learners.select(pl.coalesce(RECIPIENT, "learner_id")).to_series(), outreach)["household"]
    has_none = is_placeholder(outreach)
    kept = learners.with_columns(household=pl.when(has_none).then(own).otherwise("household"))
    kept = kept.remove(has_none & (pl.col("arm") == "holdout"))
    keep_arms(home, outreach.experiment, kept.with_columns(LEARNER_ID).unique("learner_id", keep="first"))


def keep_refusals(home: Home, settings: Settings) -> None:
    if not (path := home.raw / "learners.parquet").exists():
        return
    answers = scan(path).select(
        LEARNER_ID,
        "household_id",
        "contact_email",
        answer=pl.col("contact_allowed").replace_strict({True: "yes", False: "said_no"}, default=None),
        file=pl.lit("0.2.0"),
        file_number=0,
    )
    record_export(home, Export(answers.collect(), NO_MESSAGES, read_erasures(home)), settings.outreach)


def respell_ledger(home: Home, settings: Settings) -> None:
    """Ids that are e-mail addresses are now read in lower case."""
    if home.mail.exists():
        with open_ledger(home) as ledger:
            ledger.rename_learners(canonical_id)
