"""Small fits and steps whose behaviour a test can set."""

from dataclasses import dataclass

import polars as pl

from learnloop.charts import candidates_chart
from learnloop.steps import Fit, Result, Step, Table
from learnloop_ml.core.fit_result import Candidate, FitResult, Validation


@dataclass(frozen=True)
class Constant:
    probability: float
    last_day: object = None
    """After this it cannot score."""

    def predict(self, tables, as_of):
        if self.last_day and as_of > self.last_day:
            raise KeyError("a plan that it has not seen")
        return {"chances": tables["learners"].select("learner_id", chance=pl.lit(self.probability)).collect()}


def constant_fit(probability, truth=0.5, last_day=None, calls=None, has_validation=True):
    """A fit whose error is its distance from `truth`. The baseline says 0.1."""

    # In a dict they count as the data that it learns from, and not as its code.
    data = {"model": Constant(probability, last_day), "truth": truth, "has_validation": has_validation}

    def evaluate(model):
        return abs(model.probability - data["truth"])

    def run(inputs):
        if calls is not None:
            calls.append(inputs.as_of)
        models = {"constant": data["model"], "naive": Constant(0.1)}
        candidates = [Candidate(name, {"error": evaluate(model), "hits@10": 1}) for name, model in models.items()]
        validation = Validation(models["constant"], evaluate) if data["has_validation"] else None
        return FitResult(models["constant"], "error", False, candidates, "constant", "naive", validation)

    return Fit(
        "toy", "A toy", "One chance for all.", ["learners"], run, lambda report: [candidates_chart(report, "Toy")]
    )


def step(name, run, reads=("learners",), optional=()):
    """`run` gives the step's one table."""
    table = Table(name, "A toy table.", ["learner_id"], ["chance"])
    return Step(f"write_{name}", name, reads, [table], lambda inputs: Result({name: run(inputs)}), optional)


def everyone(inputs, probability=0.5):
    return inputs["learners"].select("learner_id", chance=pl.lit(probability)).collect()


def files_with(text, folder):
    def content(path):
        return pl.read_parquet(path).write_ndjson().encode() if path.suffix == ".parquet" else path.read_bytes()

    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in content(path)]


SCORES = step("chances", lambda inputs: inputs.predict("toy")["chances"], ["learners", "toy"])
