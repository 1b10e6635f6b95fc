"""Whether a change helped, and whom."""

from learnloop.areas.experiments.findings import TOPICS
from learnloop.areas.experiments.steps import STEPS
from learnloop.steps import Area, Need

AREA = Area(
    title="Experiments",
    place=75,
    steps=STEPS,
    topics=TOPICS,
    needs={"the results of your own experiments": [Need.table("assignments")]},
    leading_steps=["measure_experiments", "uplift_model"],
    is_backtested=False,
)
