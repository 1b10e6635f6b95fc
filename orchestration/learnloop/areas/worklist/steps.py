"""The step of the area `worklist`."""

from learnloop.areas.worklist.ranking import build_worklist
from learnloop.steps import Fit, Inputs, Result, Step, Table

WORKLIST = Table(
    "worklist",
    "Who needs attention this week, most at stake first. It is also `outputs/worklist.csv`.",
    ["priority"],
    ["risk"],
    has_csv=True,
    columns={
        "priority": "1 is first.",
        "reason": "The most urgent reason that holds for the learner, such as `payment_lapsed`.",
        "due_on": "The last day on which acting is still of use.",
        "risk": "The chance that the worry comes true. Empty where no model gives it.",
        "value_at_stake": "The risk times the monthly revenue that would go. Empty where no payment depends on it.",
        "why": "The reason in sentences.",
        "plan": "The learner's plan.",
        "course": "The learner's present courses, with semicolons between them.",
    },
)


def _list_learners(inputs: Inputs) -> Result:
    settings = inputs.settings
    rows = build_worklist(inputs, inputs.as_of, settings.worklist, settings.features.grace_days)
    return Result({"worklist": rows}, metrics={"learners": len(rows)})


STEPS: list[Fit | Step] = [
    Step(
        "list_work",
        "Who needs attention",
        reads=["learner_snapshots", "subscriber_clocks", "mrr_changes", "learner_courses"],
        writes=[WORKLIST],
        run=_list_learners,
        optional_reads=["subscriber_risk", "trial_conversion", "new_learner_risk", "reengagement", "course_standing"],
        settings=["worklist", "features.grace_days"],
    )
]
