"""Decides which version answers a question today, and trains a new one where that is asked for or needed."""

import math
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from learnloop.home import models
from learnloop.home.status import Comparison, Status
from learnloop.registry.address import server_url
from learnloop.settings import Settings
from learnloop.steps import Fit, Inputs
from learnloop.util.wording import words
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.evidence import CLEAR_LEAD, FEWEST_CASES
from learnloop_ml.core.fit_result import FitResult, Model

if TYPE_CHECKING:
    from learnloop.registry.champions import Registry, Version

# These say nothing about the model that was running.
MACHINE_FAULTS = (OSError, MemoryError)


@dataclass(frozen=True)
class Verdict:
    is_promoted: bool
    reason: str
    scores: dict[str, float] = field(default_factory=dict)


class Trainer:
    def __init__(self, fit: Fit, inputs: Inputs, settings: Settings) -> None:
        """`settings` are all of them, where `inputs` has those that the fit declared."""
        self.fit, self.settings, self.home = fit, settings, inputs.store.home
        self.inputs = replace(inputs, previous_model=self._previous_model)
        self.definition = inputs.store.versions.definition(fit.name)
        self.data_version = inputs.store.versions.inputs(fit.name)
        self._faults: dict[str, str | None] = {}

    @cached_property
    def registry(self) -> "Registry":
        # MLflow takes a second to import, which a fit that is skipped need not spend.
        from learnloop.registry.champions import Registry
        from learnloop.registry.store import open_client

        return Registry(open_client(self.home, self.settings), self.home, self.fit.name)

    def run(self, status: Status, retrain: bool) -> None:
        """Leave the version that serves in the home, and describe it in `status`."""
        for name in self.fit.reads:
            self.inputs.store.files(name)
        incumbent = None if retrain else self._incumbent()
        if incumbent and not self._fault(incumbent):
            self._serve(incumbent, status)
        else:
            self._train(status)
        self.inputs.store.publish(None, self.fit.name)

    def _incumbent(self) -> "Version | None":
        """The champion. If that is for a later day or another definition, the newest that served for this one."""
        champion = self.registry.champion
        if champion is None or not self._mismatch(champion):
            return champion
        served = (each for each in self.registry.versions if each.has_served and not each.is_rolled_back)
        return next((version for version in served if not self._mismatch(version)), None)

    def _mismatch(self, version: "Version") -> str | None:
        if version.as_of > self.inputs.as_of:
            return f"it was trained as of {version.as_of}, which is after this run's day"
        if version.definition != self.definition:
            return "it was trained with other code, feature definitions or settings"
        return None

    def _fault(self, version: "Version") -> str | None:
        """Why it cannot score today's tables."""
        if version.number not in self._faults:
            self._faults[version.number] = self._mismatch(version) or self._try(version)
        return self._faults[version.number]

    def _try(self, version: "Version") -> str | None:
        try:
            model = version.model()
            version.status()
        except Exception:
            return "its files are missing or damaged"
        has_scored = self.inputs.store.is_current(self.fit.name) and self._served() == version.number
        if has_scored or version.data_version == self.data_version:
            return None
        try:
            predictions = model.predict(self.inputs, self.inputs.as_of)
        except MACHINE_FAULTS:
            raise
        except Exception as error:
            # Its message may quote a learner.
            return f"it raised {type(error).__name__} on today's tables"
        key = models.predictions_key(self.home, self.data_version, version.number)
        models.keep_predictions(self.fit.name, key, predictions)
        return None

    def _train(self, status: Status) -> None:
        started = time.time()
        try:
            result = self.fit.run(self.inputs)
        except NotEnoughData as reason:
            status.state, status.reason, status.absent = "skipped", str(reason), {self.fit.name: str(reason)}
            if self._served() and not self._is_look_back():
                self.registry.retire()
            models.withdraw(self.home, self.fit.name)
            return
        seconds = time.time() - started

        from learnloop.registry.runs import Training, log_fit

        incumbent = self._incumbent()
        verdict, charts = self._compare(result, incumbent), self.fit.charts(result)
        own = status.model_copy(update={"charts": [chart.saved() for chart in charts]})
        _describe(result, own)
        training = Training(result, charts, own, started, seconds, verdict.reason, verdict.scores)
        challenger = self.registry.version(log_fit(self.fit, self.inputs, self.settings, training))
        # The status describes the model behind the outputs. A challenger that lost has its run in MLflow.
        self._serve(challenger if verdict.is_promoted or incumbent is None else incumbent, status)
        if verdict.scores:
            status.notes = [*status.notes, verdict.reason]

    def _compare(self, challenger: FitResult, incumbent: "Version | None") -> Verdict:
        if incumbent is None:
            return Verdict(True, "Promoted: there was no champion for this day and these settings.")
        verdict = self._compare_with_usable(challenger, incumbent)
        if not verdict.is_promoted and (fault := self._fault(incumbent)):
            return Verdict(True, f"Promoted: version {incumbent.number} cannot score, because {fault}.")
        return verdict

    def _compare_with_usable(self, challenger: FitResult, incumbent: "Version") -> Verdict:
        operations = self.settings.operations
        if self.registry.was_moved_by_hand and incumbent == self.registry.champion:
            return Verdict(
                False, f"Not promoted: the alias was moved to version {incumbent.number} since the last run."
            )
        if any(each.is_rolled_back and each.data_version == self.data_version for each in self.registry.versions):
            return Verdict(False, "Not promoted: a fit on the same data was rolled back.")
        if operations.always_promote:
            return Verdict(True, "Promoted: the settings ask for no comparison.")
        if incumbent.data_version == self.data_version:
            return Verdict(False, "Not promoted: the champion was trained on the same data.")
        # On its own day the champion has the data that was since corrected, so it is no yardstick.
        if not challenger.validation or incumbent.as_of == self.inputs.as_of:
            return Verdict(True, "Promoted: it has newer data, and there are no later days to compare on.")

        new = challenger.validation.evaluate(challenger.validation.model)
        try:
            old = challenger.validation.evaluate(incumbent.validation_model())
        except MemoryError:
            raise
        except Exception:
            old = math.nan
        if math.isnan(old):
            return Verdict(True, "Promoted: the champion cannot be scored on its validation days.")
        shortfall = old - new if challenger.higher_is_better else new - old
        is_promoted = shortfall <= operations.promotion_margin * abs(old)
        outcome = "replaced" if is_promoted else "was clearly worse than"
        reason = (
            f"The fit as of {self.inputs.as_of} {outcome} the champion of {incumbent.as_of}: "
            f"{challenger.metric} {new:.4g} against {old:.4g}, on days that neither had seen."
        )
        return Verdict(is_promoted, reason, {"contest_challenger": new, "contest_champion": old})

    def _serve(self, version: "Version", status: Status) -> None:
        fitted = version.status()
        for name in ("comparison", "metrics", "notes", "charts", "warnings"):
            setattr(status, name, getattr(fitted, name))
        status.trained_as_of = version.as_of
        # MLflow's port follows from the home's path, which may have changed since the fit.
        status.run_url = f"{server_url(self.home, self.settings)}/#{str(fitted.run_url).partition('#')[2]}"

        champion = self.registry.champion
        if champion and self.registry.was_moved_by_hand:
            moved = f"{status.title}: the alias champion was moved to version {champion.number}"
            if version == champion:
                status.notes.append(f"{moved}, which now serves.")
            else:
                status.warnings.append(f"{moved}, which cannot score, because {self._fault(champion)}.")
        models.serve(self.home, self.fit.name, version.model(), version.number)
        self.registry.mark_served(version)
        if not self._is_look_back():
            self.registry.promote(version)

    def _is_look_back(self) -> bool:
        """A run for an earlier day leaves the alias alone, or the next daily run would score with an old model."""
        return bool(self.registry.champion and self.registry.champion.as_of > self.inputs.as_of)

    def _served(self) -> str | None:
        return models.served_version(self.home, self.fit.name)

    def _previous_model(self) -> Model | None:
        for version in self.registry.versions:
            if version.has_served and version.as_of <= self.inputs.as_of:
                try:
                    return version.model()
                except Exception:
                    # Its files are damaged, or another release pickled classes that are gone.
                    continue
        return None


def _describe(result: FitResult, status: Status) -> None:
    status.notes, status.metrics = list(result.notes), dict(result.candidate(result.winner).metrics)
    status.comparison = comparison = Comparison(
        metric=result.metric,
        higher_is_better=result.higher_is_better,
        winner=result.winner,
        score=result.score(result.winner),
        baseline=result.baseline,
        baseline_score=result.score(result.baseline),
    )
    if evidence := result.evidence:
        comparison.cases = evidence.cases
        if evidence.cases < FEWEST_CASES:
            comparison.score = comparison.baseline_score = None
            status.metrics = {}
        else:
            comparison.score, comparison.baseline_score = evidence.score, evidence.baseline_score
            comparison.is_clear = evidence.lead > CLEAR_LEAD
            status.metrics[result.metric] = evidence.score
    if comparison.is_ahead is False:
        status.warnings = [
            f"{status.title}: no model beat the baseline, {words(str(result.baseline))}, on {words(result.metric)}."
        ]
