"""The types that new learners fall into."""

from learnloop.areas.segments.findings import TOPICS
from learnloop.areas.segments.steps import STEPS
from learnloop.steps import ACTIVITY, Area

AREA = Area(
    title="Learner types",
    place=20,
    steps=STEPS,
    topics=TOPICS,
    needs={"learner types": [ACTIVITY]},
    leading_steps=["assign_types", "type_model"],
)
