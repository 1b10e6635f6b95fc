"""Who will leave, and why."""

from learnloop.areas.churn.findings import TOPICS
from learnloop.areas.churn.steps import STEPS
from learnloop.steps import ACTIVITY, CONTRACTS, Area

AREA = Area(
    title="Who will leave",
    place=30,
    steps=STEPS,
    topics=TOPICS,
    needs={"subscribers at risk": [CONTRACTS], "new learners at risk": [ACTIVITY]},
    leading_steps=["score_subscribers", "renewal_model", "early_exit_model"],
)
