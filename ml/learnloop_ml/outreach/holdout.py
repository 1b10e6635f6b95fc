"""The households that are never contacted."""

import hashlib

import polars as pl

from learnloop_ml.outreach.settings import OutreachSettings

RECIPIENT = pl.col("contact_email").str.strip_chars().str.to_lowercase().replace("", None)


def assign_arms(learners: pl.DataFrame, settings: OutreachSettings) -> pl.DataFrame:
    """Add `recipient`, `household` and `arm`. An arm follows from the household's id alone, so it never changes.

    Without a household id, those who share an address are a household.
    """

    def is_held_out(household: str) -> bool:
        digest = hashlib.sha256(f"{settings.experiment}:{household}".encode()).digest()
        return int.from_bytes(digest[:8]) < settings.holdout_share * 2**64

    known = learners.with_columns(recipient=RECIPIENT, household=pl.coalesce("household_id", RECIPIENT, "learner_id"))
    arms = ["holdout" if is_held_out(household) else "treatment" for household in known["household"]]
    return known.with_columns(arm=pl.Series(arms, dtype=pl.String))
