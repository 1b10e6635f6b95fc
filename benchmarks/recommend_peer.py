"""RecTools' two-stage model: popularity, EASE, item neighbours and ALS propose, and CatBoost ranks.

    python recommend_peer.py FEATURES WINDOW_DAYS OUTPUT

Runs in the peer's own environment, and prints the CPU seconds of fitting and recommending.
"""

import sys
import time
import warnings
from datetime import timedelta
from pathlib import Path

import pandas as pd
from catboost import CatBoostClassifier
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from rectools import models
from rectools.dataset import Dataset
from rectools.model_selection import TimeRangeSplitter
from rectools.models.ranking import CandidateGenerator, CandidateRankingModel, CatBoostReranker

CANDIDATES_EACH = 30


def two_stage(window_days: int) -> CandidateRankingModel:
    proposers = [
        models.PopularModel(period=timedelta(days=30)),
        models.EASEModel(regularization=200),
        models.ImplicitItemKNNWrapperModel(CosineRecommender(K=100)),
        models.ImplicitALSWrapperModel(AlternatingLeastSquares(32, regularization=10, alpha=5, random_state=0)),
    ]
    unproposed = {"scores_fillna_value": -1.0, "ranks_fillna_value": CANDIDATES_EACH + 1}
    return CandidateRankingModel(
        [
            CandidateGenerator(each, CANDIDATES_EACH, keep_ranks=True, keep_scores=True, **unproposed)
            for each in proposers
        ],
        splitter=TimeRangeSplitter(f"{window_days}D", n_splits=1),
        reranker=CatBoostReranker(CatBoostClassifier(300, verbose=False, allow_writing_files=False, random_seed=0)),
    )


def main(features: str, window_days: str, output: str) -> None:
    names = {"learner_id": "user_id", "content_id": "item_id", "first_launched_at": "datetime"}
    firsts = pd.read_parquet(Path(features, "interactions"), columns=list(names)).rename(columns=names)
    content = pd.read_parquet(Path(features, "content.parquet"))
    offered = content.loc[content["is_available"] & content["content_id"].isin(firsts["item_id"]), "content_id"]
    dataset = Dataset.construct(firsts.assign(weight=1.0))

    started = time.process_time()
    model = two_stage(int(window_days))
    model.fit(dataset)
    lists = model.recommend(firsts["user_id"].unique(), dataset, 10, True, items_to_recommend=offered.to_numpy())
    print(time.process_time() - started)
    lists.rename(columns={new: old for old, new in names.items()}).to_parquet(output)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
