"""Watches the features and the published risks for what an operator should look into."""

from learnloop.areas.operations.agreement import AGREEMENT
from learnloop.areas.operations.drift import FEATURE_DRIFT
from learnloop.areas.operations.outcomes import RISK_OUTCOMES
from learnloop.steps import Area

AREA = Area(
    title="Monitoring",
    place=90,
    steps=[FEATURE_DRIFT, RISK_OUTCOMES, AGREEMENT],
    is_backtested=False,
)
