"""The fits and steps of the area `recommend`."""

from learnloop.areas.recommend.charts import explanation_charts, fit_charts
from learnloop.steps import Fit, Inputs, Result, Step, Table
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import FitResult

TABLES = ["learners", "interactions", "content_offers", "content_days", "launch_days"]


def fit(inputs: Inputs) -> FitResult:
    from learnloop_ml.recommend.training import fit_recommender

    return fit_recommender(inputs, inputs.as_of, inputs.settings.recommend, inputs.settings.seed)


def recommend(inputs: Inputs) -> Result:
    tables = inputs.predict("recommender")
    lists = tables["recommendations"]
    if lists.is_empty():
        raise NotEnoughData("it needs an item that is published, not retired, and new to some learner")
    return Result(
        tables,
        metrics={"learners": int((lists["rank"] == 1).sum()), "items_recommended": lists["content_id"].n_unique()},
        charts=explanation_charts(lists, inputs["content_offers"]),
    )


STEPS: list[Fit | Step] = [
    Fit(
        "recommender",
        "Recommendations",
        "Popularity, content and collaborative scorers and their blends, compared on what learners launched next.",
        reads=TABLES,
        run=fit,
        charts=fit_charts,
        settings=["recommend"],
    ),
    Step(
        "recommend",
        "Each learner's list",
        reads=["recommender", *TABLES],
        writes=[
            Table(
                "recommendations",
                "Up to ten unseen items for each learner, with their strength in each group of scorers and a reason.",
                grain=["learner_id", "rank"],
                probabilities=["popularity", "content", "collaborative"],
            )
        ],
        run=recommend,
    ),
]
