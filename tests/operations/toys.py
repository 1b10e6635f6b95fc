"""Small fits and steps whose behaviour a test can set."""

from dataclasses import dataclass

import polars as pl

from learnloop.charts import candidates_chart
from learnloop.steps import Fit, Result, Step, Table
from learnloop_ml.core.report import Candidate, Report, Trial


@dataclass(frozen=True)
class Constant:
    chance: float
    last_day: object = None
    """After this it cannot score."""

    def predict(self, tables, as_of):
        if self.last_day and as_of > self.last_day:
            raise KeyError("a plan that it has not seen")
        return {"chances": tables["learners"].select("learner_id", chance=pl.lit(self.chance)).collect()}


def constant_fit(chance, truth=0.5, last_day=None, calls=None, has_trial=True):
    """A fit whose error is its distance from `truth`. The baseline says 0.1."""

    def judge(model):
        return abs(model.chance - truth)

    def run(inputs):
        if calls is not None:
            calls.append(inputs.as_of)
        models = {"constant": Constant(chance, last_day), "naive": Constant(0.1)}
        candidates = [Candidate(name, {"error": judge(model), "hits@10": 1}) for name, model in models.items()]
        trial = Trial(models["constant"], judge) if has_trial else None
        return Report(models["constant"], "error", False, candidates, "constant", "naive", trial)

    return Fit(
        "toy", "A toy", "One chance for all.", ["learners"], run, lambda report: [candidates_chart(report, "Toy")]
    )


def step(name, run, reads=("learners",), optional=()):
    """`run` gives the step's one table."""
    table = Table(name, "A toy table.", ["learner_id"], ["chance"])
    return Step(f"write_{name}", name, reads, [table], lambda inputs: Result({name: run(inputs)}), optional)


def everyone(inputs, chance=0.5):
    return inputs["learners"].select("learner_id", chance=pl.lit(chance)).collect()


def files_with(text, folder):
    def content(path):
        return pl.read_parquet(path).write_ndjson().encode() if path.suffix == ".parquet" else path.read_bytes()

    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in content(path)]


SCORES = step("chances", lambda inputs: inputs.predict("toy")["chances"], ["learners", "toy"])
