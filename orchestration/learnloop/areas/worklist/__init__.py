"""Who needs attention this week."""

from learnloop.areas.worklist.steps import STEPS
from learnloop.steps import Area

AREA = Area(title="Work list", place=35, steps=STEPS, is_backtested=False)
