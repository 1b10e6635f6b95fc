"""How many subscribers remain, and what they are worth."""

from learnloop.areas.retention.findings import TOPICS
from learnloop.areas.retention.steps import STEPS
from learnloop.steps import CONTRACTS, Area, Need

AREA = Area(
    title="Retention and value",
    place=10,
    steps=STEPS,
    topics=TOPICS,
    needs={
        "curves, ledger and forecast": [CONTRACTS],
        "subscriber value": [CONTRACTS, Need.column("contracts.price")],
    },
    leading_steps=["assemble_retention_curves", "forecast_subscribers"],
)
