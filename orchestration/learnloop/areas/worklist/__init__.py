"""Who needs attention this week."""

from learnloop.areas.worklist.findings import TOPICS
from learnloop.areas.worklist.steps import STEPS
from learnloop.steps import Area

AREA = Area(title="Work list", place=35, steps=STEPS, topics=TOPICS, is_backtested=False)
