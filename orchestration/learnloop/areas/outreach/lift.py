"""What the messages changed: outreach's rows of `experiment_results`."""

from learnloop.steps import Inputs, Result, Step, Table
from learnloop_ml.core.errors import NotEnoughData

CAMPAIGN_LIFT = Table(
    "campaign_lift",
    "One row per outcome, with its lift over the hold-out. `experiment_results` has more on each.",
    ["measure"],
    columns={
        "measure": "`active`, `active_days`, `converted`, `renewal` or `revenue`.",
        "treatment": "The hold-out's level plus the lift.",
        "holdout": "The measure per learner in the hold-out.",
        "lift": "What outreach adds per learner.",
        "lower": "The lower end of an interval that stays valid under daily looks.",
        "upper": "Its upper end.",
        "lift_per_messaged": "The lift per learner who got a message.",
        "treatment_households": "The households outside the hold-out whose outcome is known.",
        "holdout_households": "The same in the hold-out.",
        "warning": "Why the lift cannot be relied on, if it cannot.",
        "since": "The first day that is counted.",
    },
)


def _lift(inputs: Inputs) -> Result:
    from learnloop_ml.experiments.campaigns import MESSAGES, WHOLE_ARMS, campaign_lift, own_names
    from learnloop_ml.experiments.verdicts import FEW_HOUSEHOLDS

    if "experiment_results" in inputs:
        names = own_names(inputs["experiment_learners"], inputs.settings.outreach.experiment)
        results = inputs["experiment_results"].collect()
        qualified, whole = (
            campaign_lift(results.filter(experiment=names.get(test, ""))) for test in (MESSAGES, WHOLE_ARMS)
        )
        # A campaign that is older than its record is told by its whole arms, until the record has enough.
        is_enough = (qualified["holdout_households"] >= FEW_HOUSEHOLDS).any()
        lift = qualified if is_enough or whole.is_empty() else whole
        if len(lift):
            return Result({"campaign_lift": lift})
    raise NotEnoughData("it needs a hold-out, and messages that were sent long enough ago for an outcome to be known")


LIFT_STEP = Step(
    "measure_lift",
    "Lift over the hold-out",
    reads=["experiment_results", "experiment_learners"],
    writes=[CAMPAIGN_LIFT],
    run=_lift,
    settings=["outreach.experiment"],
)
