"""Whom to contact, and whether it helped. Nothing here sends."""

from learnloop.areas.outreach.findings import TOPICS
from learnloop.areas.outreach.steps import STEPS
from learnloop.steps import Area, Need

AREA = Area(
    title="Outreach",
    place=70,
    steps=STEPS,
    topics=TOPICS,
    needs={
        "whom to contact": [Need.column("learners.contact_allowed")],
        "whom to e-mail": [Need.column("learners.contact_email"), Need.column("learners.contact_allowed")],
    },
    leading_steps=["measure_campaign"],
    is_backtested=False,
)
