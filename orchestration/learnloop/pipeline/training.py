"""Trains a challenger, sets it against the champion, and puts the better one in service."""

import math
from dataclasses import dataclass
from pathlib import Path

import learnloop_ml
from learnloop.digests import digest, source_digest
from learnloop.files import write_text
from learnloop.service import Champion, Record, Service
from learnloop.status import Comparison, Status
from learnloop.steps import Fit, Inputs
from learnloop.wording import words
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.report import Report

# These say nothing about the model that was running.
MACHINE_FAULTS = (OSError, MemoryError)


@dataclass(frozen=True)
class Verdict:
    is_promoted: bool
    reason: str
    scores: dict[str, float]


class Trainer:
    def __init__(self, fit: Fit, inputs: Inputs, areas: set[str], sql_version: str) -> None:
        """`areas` are those of the fit and of what it reads. A change in their settings or code retires a champion."""
        self.fit, self.inputs = fit, inputs
        self.service = Service(inputs.store.home, fit.name)
        chosen = inputs.settings.model_dump(mode="json", include={"timezone", "seed", "features", *areas})
        library = Path(learnloop_ml.__file__).parent
        code = source_digest(path for family in {"core", *areas} for path in (library / family).rglob("*.py"))
        self.basis = digest(chosen, inputs.snapshot.attributes, sql_version, code)
        self.champion = self.service.champion(inputs.as_of, self.basis)

    def carry_over(self, status: Status) -> None:
        """Keep the champion in service without training."""
        assert self.champion
        for field in ("comparison", "metrics", "notes", "charts", "warnings", "run_url"):
            setattr(status, field, getattr(self.champion.record.status, field))
        self._serve(self.champion, status)

    def is_champion_unfit(self) -> bool:
        """Whether a champion that was trained on other tables cannot score today's."""
        if not self.champion or self.champion.record.stamp == self.inputs.store.stamp:
            return False
        try:
            model = self.champion.load()
            assert model is not None
            model.predict(self.inputs, self.inputs.as_of)
        except MACHINE_FAULTS:
            raise
        except Exception:
            return True
        return False

    def train(self, status: Status) -> None:
        record = Record(as_of=self.inputs.as_of, stamp=self.inputs.store.stamp, version=None, status=status)
        try:
            report = self.fit.run(self.inputs)
        except NotEnoughData as reason:
            status.state, status.reason, status.absent = "skipped", str(reason), {self.fit.name: str(reason)}
            self._serve(self.service.appoint(record, self.basis, None, None), status)
            return

        from learnloop.tracking.runs import log_fit

        charts, verdict = self.fit.charts(report), self._contest(report)
        record.version, status.run_url = log_fit(self.fit, self.inputs, report, charts, verdict.scores, verdict.reason)
        status.charts = [chart.saved() for chart in charts]
        _describe(report, status)
        if verdict.is_promoted:
            trial = report.trial.model if report.trial else None
            self._serve(self.service.appoint(record, self.basis, report.model, trial), status)
        else:
            # The status describes the model behind the outputs. The challenger's run is in MLflow.
            self.carry_over(status)
        if verdict.scores:
            status.notes = [*status.notes, verdict.reason]

    def _contest(self, challenger: Report) -> Verdict:
        if not self.champion:
            return Verdict(True, "Promoted: there was no champion for this day and these settings.", {})
        if self.inputs.settings.operations.always_promote:
            return Verdict(True, "Promoted: the settings ask for no contest.", {})
        record = self.champion.record
        if record.stamp == self.inputs.store.stamp:
            return Verdict(False, "Not promoted: the champion was trained on the same data.", {})
        if not challenger.trial:
            return Verdict(True, "Promoted: it has newer data, and there are no later days to compare on.", {})

        new = challenger.trial.judge(challenger.trial.model)
        try:
            old_trial = self.champion.load("trial")
            old = math.nan if old_trial is None else challenger.trial.judge(old_trial)
        except MACHINE_FAULTS:
            raise
        except Exception:
            old = math.nan
        # On the champion's own day, a tie means the same fit on corrected data.
        is_correction = new == old and record.as_of == self.inputs.as_of
        wins = is_correction or (new > old if challenger.higher_is_better else new < old)
        if not wins and (math.isnan(old) or self.is_champion_unfit()):
            return Verdict(True, "Promoted: the champion cannot score today's tables.", {})
        outcome = "replaced" if wins else "did not replace"
        reason = (
            f"The fit as of {self.inputs.as_of} {outcome} the champion of {record.as_of}: "
            f"{challenger.metric} {new:.4g} against {old:.4g}, on days that neither had seen."
        )
        return Verdict(wins, reason, {"contest_challenger": new, "contest_champion": old})

    def _serve(self, champion: Champion, status: Status) -> None:
        version, note = champion.record.version, self.service.alias_file
        self.service.serve(champion)
        if (note.read_text() if note.exists() else "") != (version or ""):
            from learnloop.tracking.runs import set_champion

            set_champion(self.inputs.store.home, self.inputs.settings, self.fit.name, version)
            write_text(note, version or "")
        self.inputs.store.publish(None, self.fit.name)
        status.trained_as_of = champion.record.as_of if version else None


def _describe(report: Report, status: Status) -> None:
    status.notes, status.metrics = list(report.notes), dict(report.candidate(report.winner).metrics)
    status.comparison = Comparison(
        metric=report.metric,
        higher_is_better=report.higher_is_better,
        winner=report.winner,
        score=report.score(report.winner),
        baseline=report.baseline,
        baseline_score=report.score(report.baseline),
    )
    if status.comparison.beats_baseline is False:
        status.warnings = [
            f"{status.title}: no model beat the baseline, {words(str(report.baseline))}, on {words(report.metric)}."
        ]
