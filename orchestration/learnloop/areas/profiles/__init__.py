"""One flat row per learner, for an app, a dashboard or a CRM."""

from learnloop.areas.profiles.steps import STEPS
from learnloop.steps import Area

AREA = Area(title="Learner profiles", place=36, steps=STEPS, is_backtested=False)
