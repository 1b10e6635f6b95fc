"""The households that are never contacted, and the other random draws."""

import hashlib
from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from learnloop_ml.outreach.mailboxes import with_mailboxes
from learnloop_ml.outreach.settings import OutreachSettings

ARMS = pl.Schema(dict.fromkeys(["learner_id", "household", "arm"], pl.String()))


def lots(draw: str, units: Iterable[str]) -> pl.Series:
    """Each unit's lot in a draw: 16 hexadecimal digits that follow from the two names alone."""
    return pl.Series([hashlib.sha256(f"{draw}:{unit}".encode()).hexdigest()[:16] for unit in units], dtype=pl.String)


def is_drawn(draw: str, units: Iterable[str], share: float) -> pl.Series:
    """Whether each unit is among the `share` that the draw picks."""
    return _is_within(lots(draw, units), share)


def draw_arms(units: pl.Series, settings: OutreachSettings) -> pl.DataFrame:
    """The `arm` of each unit, and its lot as `household`, which names the unit without its address."""
    household = lots(settings.experiment, units)
    arm = pl.when(_is_within(household, settings.holdout_share)).then(pl.lit("holdout")).otherwise(pl.lit("treatment"))
    return household.to_frame("household").with_columns(arm=arm)


def assign_arms(learners: pl.DataFrame, settings: OutreachSettings, kept: pl.DataFrame | None = None) -> pl.DataFrame:
    """Add `household`, `arm` and the columns of `with_mailboxes` to `learner_id`, `household_id` and `contact_email`.

    Learners who are linked by household ids or addresses are drawn as one. Those in `kept` (see `ARMS`) keep their
    arm, and a newcomer joins the arm of those to whom they are linked.
    """
    people = with_mailboxes(learners, settings)
    kept = ARMS.to_frame() if kept is None else kept
    people = people.join(kept, on="learner_id", how="left", maintain_order="left").with_columns(
        family=_families(people),
        unit=pl.coalesce("household_id", pl.when("has_address").then("recipient"), "learner_id"),
    )
    new_families = people.filter(pl.col("arm").is_null().any().over("family"))
    # Where a family has members in both arms, "holdout" sorts first, so a newcomer is left alone too.
    families = (
        new_families.sort("arm", "household", "unit", nulls_last=True)
        .unique("family", keep="first")
        .select("family", "unit", "household", "arm")
    )
    drawn = draw_arms(families["unit"], settings)
    families = families.select(
        "family", **{f"new_{name}": families[name].fill_null(drawn[name]) for name in drawn.columns}
    )
    return (
        people.join(families, on="family", how="left", maintain_order="left")
        .with_columns(household=pl.coalesce("household", "new_household"), arm=pl.coalesce("arm", "new_arm"))
        .drop("family", "unit", "new_household", "new_arm")
    )


def _is_within(drawn: pl.Series, share: float) -> pl.Series:
    # Hexadecimal numbers of one length sort as text does, and "g" comes after them all.
    return drawn < (f"{int(share * 2**64):016x}" if share < 1 else "g")


def _families(people: pl.DataFrame) -> pl.Series:
    """Number the connected parts of the graph in which each learner joins their mailbox to their household."""
    household = ("household " + pl.col("household_id")).fill_null(pl.col("mailbox"))
    nodes = pl.concat([people["mailbox"], people.select(household).to_series()]).rank("dense").to_numpy()
    mailboxes, households = np.split(nodes, 2)
    size = int(nodes.max(initial=0)) + 1
    graph = coo_array((np.ones(len(people)), (mailboxes, households)), shape=(size, size))
    return pl.Series(connected_components(graph, directed=False)[1][mailboxes])
