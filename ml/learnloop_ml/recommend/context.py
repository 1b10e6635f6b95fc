"""What tells the blender which scorer to trust: the state of the learner and the life of the item."""

import numpy as np

from learnloop_ml.recommend.history import History, decay
from learnloop_ml.recommend.products import NO_ITEM, values_at

GROUP_FEATURES = {
    "popularity": [
        f"item_{name}" for name in ("trend_now", "trend", "freshness", "mean_age", "new_share", "repeats", "lead")
    ],
    "content": ["folder_items_seen", "folder_share_seen", "folder_share_current"],
}
"""The features that leave with a group of scorers in the ablation."""


class Context:
    def __init__(self, history: History) -> None:
        window, learners = history.window_days, history.per_item()

        def lately(half_life: float) -> np.ndarray:
            return history.per_item(decay(history.age, half_life))

        now, week, month = lately(window / 14), lately(window / 4), lately(window)
        mean_age = history.per_item(history.age) / np.maximum(learners, 1)
        visitors = history.daily_total("learners", window / 4)
        self._items = {
            "item_trend_now": (now + 0.1) / (week + 1),
            "item_trend": (week + 0.1) / (month + 1),
            "item_freshness": (month + 0.1) / (learners + 1),
            "item_mean_age": mean_age,
            "item_new_share": (week + 0.1) / (visitors + 1),
            "item_repeats": history.daily_total("launches", np.inf) / (learners + 1),
        }
        self._history, self._in_folder = history, history.catalogue.in_folder
        # A folder's number is above its parent's.
        self._folder = history.catalogue.folder_at_depth.max(axis=0, initial=NO_ITEM)
        self._launched_in_folder = (learners > 0).astype(np.float32) @ self._in_folder + 1
        self._learners = {
            "learner_items": history.counts,
            "learner_idle_days": history.idle_days.clip(max=1e4),
            "learner_tenure": history.tenure,
            "learner_pace": np.bincount(history.learner, decay(history.age, window), history.shape[0]),
            "learner_activity": history.activity.sum(axis=1),
            # A learner who is behind the class opens items long after the others did.
            "learner_position": history.latest @ mean_age,
        }

    def features(self, learners: np.ndarray, items: np.ndarray) -> dict[str, np.ndarray]:
        features = {name: values.astype(np.float32)[items] for name, values in self._items.items()}
        for name, values in self._learners.items():
            features[name] = np.broadcast_to(values[learners, None].astype(np.float32), items.shape)
        features["item_lead"] = features["learner_position"] - features["item_mean_age"]
        folders = self._folder[items]
        features["folder_items_seen"] = values_at(self._history.seen[learners] @ self._in_folder, folders)
        features["folder_share_seen"] = features["folder_items_seen"] / self._launched_in_folder[folders]
        features["folder_share_current"] = values_at(self._history.current[learners] @ self._in_folder, folders)
        return features
