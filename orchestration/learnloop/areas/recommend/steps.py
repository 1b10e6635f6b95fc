"""The fits and steps of the area `recommend`."""

from learnloop.areas.recommend.charts import fit_charts
from learnloop.steps import Fit, Inputs, Result, Step, Table
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import FitResult

TABLES = [
    "learners",
    "interactions",
    "content_offers",
    "content_days",
    "launch_days",
    "learner_births",
    "learner_courses",
    "course_items",
]


def fit(inputs: Inputs) -> FitResult:
    from learnloop_ml.recommend.training import fit_recommender

    return fit_recommender(inputs, inputs.as_of, inputs.settings.recommend, inputs.settings.seed)


def recommend(inputs: Inputs) -> Result:
    tables = inputs.predict("recommender")
    lists = tables["recommendations"]
    if lists.is_empty():
        raise NotEnoughData("it needs an item that is published, not retired, and both new and open to some learner")
    shown = inputs["content"].select("content_id", "title", "url").collect()
    return Result(
        tables | {"recommendations": lists.join(shown, "content_id", "left", maintain_order="left")},
        metrics={"learners": int((lists["rank"] == 1).sum()), "items_recommended": lists["content_id"].n_unique()},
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
        reads=["recommender", "content", *TABLES],
        writes=[
            Table(
                "recommendations",
                "Up to ten unseen items for each learner, with their strength in each group of scorers and a reason.",
                grain=["learner_id", "rank"],
                probabilities=["popularity", "content", "collaborative"],
                columns={
                    "rank": "1 is best.",
                    "score": "It orders one learner's list, and is not a probability.",
                    "popularity": "The item's strength among the popularity scorers, from 0 to 1.",
                    "content": "Its strength among the scorers that read the catalogue, from 0 to 1.",
                    "collaborative": "Its strength among the scorers that learn from other learners, from 0 to 1.",
                    "reason": "Why it is recommended, in words for the learner.",
                    "popularity_rank": "Its place by `popularity` among the learner's candidates; empty at strength 0.",
                    "content_rank": "The same by `content`.",
                    "collaborative_rank": "The same by `collaborative`.",
                    "title": "The item's title in the catalogue.",
                    "url": "Its link.",
                },
            ),
            Table(
                "popular_items",
                "The three items most in demand among those that each learner may be offered.",
                grain=["learner_id", "rank"],
                is_output=False,
                columns={"rank": "1 is most in demand."},
            ),
        ],
        run=recommend,
    ),
]
