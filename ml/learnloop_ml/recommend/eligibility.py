"""Which items each learner may be offered: by course, by age, and failing those by who uses the item."""

import numpy as np
from scipy.sparse import csr_array, hstack

from learnloop_ml.recommend.history import History
from learnloop_ml.recommend.products import Allowed, row_numbers

MOST_CROSSING = 0.02
"""A program keeps to its own items if at most this share of its first launches strays into others'."""
PRIOR_LAUNCHES = 20
"""A program with few launches is taken to behave like all programs together."""
CROWD = 10
"""Among so many learners, one who strays speaks for nobody else. It may be a sibling on a child's account."""


class Eligibility:
    def __init__(self, history: History) -> None:
        self._history = history
        catalogue = history.catalogue
        self._in_course = catalogue.in_course
        self._min_age = catalogue.items["min_age"].cast(float).fill_null(0).to_numpy()
        self._max_age = catalogue.items["max_age"].cast(float).fill_null(np.inf).to_numpy()
        # Without enrolments, nothing says whose a course is.
        self._has_course = (np.diff(self._in_course.indptr) > 0) & history.has_enrolments
        has_age_limit = (self._min_age > 0) | np.isfinite(self._max_age)
        self._users, self._keeps_to_own = _audiences(history)
        self._has_audience = (self._users.sum(axis=0) > 0) & ~self._has_course & ~has_age_limit

        # Learners who agree in all three traits may see the same items.
        courses = history.enrolled @ np.random.default_rng(0).random(history.enrolled.shape[1])
        ages = np.nan_to_num(history.ages, nan=-1) if has_age_limit.any() else np.zeros(history.shape[0])
        programs = np.where(self._keeps_to_own[history.program], history.program, 0)
        self._traits = np.column_stack([courses, ages, programs])

    def of(self, learners: np.ndarray) -> Allowed:
        _, firsts, audience = np.unique(self._traits[learners], axis=0, return_index=True, return_inverse=True)
        examples = learners[firsts]
        items = self._by_course(examples) & self._by_age(examples) & self._by_program(examples) & self._history.offered
        return Allowed(audience.ravel().astype(np.int32), np.ascontiguousarray(items))

    def _by_course(self, learners: np.ndarray) -> np.ndarray:
        is_own = (self._history.enrolled[learners] @ self._in_course.T).astype(bool).toarray()
        return is_own | ~self._has_course

    def _by_age(self, learners: np.ndarray) -> np.ndarray:
        """A learner of unknown age may be a child, and so gets only the items that ask for the lowest age."""
        ages = self._history.ages[learners, None]
        is_for_youngest = self._min_age <= self._min_age[self._history.offered].min(initial=np.inf)
        return np.where(np.isnan(ages), is_for_youngest, (ages >= self._min_age) & (ages <= self._max_age))

    def _by_program(self, learners: np.ndarray) -> np.ndarray:
        programs = self._history.program[learners]
        is_used = self._users[programs].astype(bool).toarray()
        return is_used | ~self._has_audience | ~self._keeps_to_own[programs, None]


def _audiences(history: History) -> tuple[csr_array, np.ndarray]:
    """Programs by the items that they use, and whether each keeps to those.

    A program may be a level, or just a label such as a job title. The two differ in how often a learner opens an item
    that other programs use and nobody else in theirs has, which is the leave-one-out error of withholding such items.
    """
    programs, items = int(history.program.max(initial=0)) + 1, history.shape[1]
    program = history.program[history.learner]
    known = program > 0
    users = csr_array((np.ones(known.sum(), np.float32), (program[known], history.item[known])), (programs, items))
    totals, launches = users.sum(axis=0), users.sum(axis=1)

    is_lone = (users.data == 1) & (totals[users.indices] > 1)
    lone = csr_array((is_lone.astype(np.float32), users.indices.copy(), users.indptr.copy()), users.shape)
    crosses = lone[program[known], history.item[known]] if known.any() else np.zeros(0)
    by_learner = np.bincount(history.learner[known], crosses, history.shape[0])
    is_crowd = np.bincount(history.program[history.counts > 0], minlength=programs) >= CROWD
    most_by_one = np.zeros(programs)
    np.maximum.at(most_by_one, history.program, by_learner)
    crossings = np.bincount(history.program, by_learner, programs) - most_by_one * is_crowd
    overall = crossings.sum() / max(launches.sum(), 1)
    keeps_to_own = (crossings + PRIOR_LAUNCHES * overall) / (launches + PRIOR_LAUNCHES) <= MOST_CROSSING
    keeps_to_own[0] = False

    users.data[is_lone & is_crowd[row_numbers(users)] & (totals[users.indices] > CROWD)] = 0
    users.eliminate_zeros()

    # An item that nobody has launched takes the audience of the nearest folder above it that has one.
    by_folder = users @ history.catalogue.in_folder
    is_folder_used, source = by_folder.sum(axis=0) > 0, np.arange(items)
    for folders in history.catalogue.folder_at_depth:
        inherits = (totals == 0) & (folders >= 0) & is_folder_used[folders]
        source[inherits] = items + folders[inherits]
    return hstack([users, by_folder], format="csc")[:, source].tocsr(), keeps_to_own
