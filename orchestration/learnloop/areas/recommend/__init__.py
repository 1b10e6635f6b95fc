"""What each learner should see next."""

from learnloop.areas.recommend.findings import TOPICS
from learnloop.areas.recommend.steps import STEPS
from learnloop.steps import Area, Need

AREA = Area(
    title="Recommendations",
    place=60,
    steps=STEPS,
    topics=TOPICS,
    needs={
        "what to see next": [Need.table("launches")],
        "affinity for folders": [Need.table("launches"), Need.column("content.folder")],
    },
    leading_steps=["recommend", "recommender"],
)
