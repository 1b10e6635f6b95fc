"""The scorers by name, in their three groups."""

from collections.abc import Callable
from functools import partial

from learnloop_ml.recommend import collaborative, content, popularity
from learnloop_ml.recommend.history import History
from learnloop_ml.recommend.scorer import Scorer

GROUPS: dict[str, dict[str, Callable[[History], Scorer]]] = {
    "popularity": {
        "popular_lately": popularity.by_demand,
        "popular_1_day": partial(popularity.by_learners, half_life=1),
        "popular_4_days": partial(popularity.by_learners, half_life=4),
        "popular_by_learners": popularity.by_learners,
        "popular_by_launches": popularity.by_launches,
        "popular_by_duration": popularity.by_duration,
        "popular_among_returners": popularity.among_returners,
        "popular_in_program": popularity.in_program,
    },
    "content": {
        "folder_preference": content.folder_preference,
        "tf_idf": content.tf_idf,
        "next_in_folder": content.next_in_folder,
    },
    "collaborative": {
        "factorisation": collaborative.factorisation,
        "learner_neighbours": collaborative.learner_neighbours,
        "learner_neighbours_lately": partial(collaborative.learner_neighbours, windows=0.25),
        "item_neighbours": collaborative.item_neighbours,
        "ease": collaborative.ease,
        "next_item": collaborative.next_item,
        "soon_after": collaborative.soon_after,
        "after_current_work": collaborative.after_current_work,
        "co_consumption": collaborative.co_consumption,
        "co_consumption_current": collaborative.co_consumption_current,
        "take_up": collaborative.take_up,
    },
}
SCORERS = {name: fit for group in GROUPS.values() for name, fit in group.items()}
GROUP_OF = {name: group for group, names in GROUPS.items() for name in names}
FALLBACK = "popular_lately"
"""Fills the lists that another scorer leaves short."""
