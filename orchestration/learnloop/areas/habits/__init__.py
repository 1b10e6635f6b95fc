"""How habits form, and how they lead to contracts."""

from learnloop.areas.habits.findings import TOPICS
from learnloop.areas.habits.steps import STEPS
from learnloop.steps import ACTIVITY, Area

AREA = Area(
    title="Habits",
    place=40,
    steps=STEPS,
    topics=TOPICS,
    needs={"how habits form": [ACTIVITY]},
    leading_steps=["habit_model", "plan_choice_model", "habit_outputs"],
)
