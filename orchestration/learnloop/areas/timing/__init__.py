"""Who will come back, and when to reach them."""

from learnloop.areas.timing.findings import TOPICS
from learnloop.areas.timing.steps import STEPS
from learnloop.steps import ACTIVITY, Area, Need

AREA = Area(
    title="Best times",
    place=50,
    steps=STEPS,
    topics=TOPICS,
    needs={
        "who returns this week": [ACTIVITY],
        "when to send": [
            ACTIVITY,
            Need("clock times, and the logs have only dates", lambda manifest: manifest.has_clock_times),
        ],
    },
    leading_steps=["send_time_model", "reengagement_model"],
)
