"""The scorers by name, in their three groups."""

from collections.abc import Callable
from functools import partial

from learnloop_ml.recommend import collaborative, content, popularity, sequences
from learnloop_ml.recommend.history import History
from learnloop_ml.recommend.scorer import Scorer

GROUPS: dict[str, dict[str, Callable[[History], Scorer]]] = {
    "popularity": {
        "popular_lately": popularity.by_demand,
        "popular_now": partial(popularity.by_learners, windows=1 / 14),
        "popular_rising": partial(popularity.by_learners, windows=0.25),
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
        "next_item": sequences.next_item,
        "soon_after": sequences.soon_after,
        "after_current_work": sequences.after_current_work,
        "co_consumption": sequences.co_consumption,
        "co_consumption_current": sequences.co_consumption_current,
        "take_up": sequences.take_up,
    },
}
SCORERS = {name: fit for group in GROUPS.values() for name, fit in group.items()}
GROUP_OF = {name: group for group, names in GROUPS.items() for name in names}
FALLBACK = "popular_lately"
"""Fills the lists that another scorer leaves short."""
