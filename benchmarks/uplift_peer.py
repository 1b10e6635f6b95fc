"""EconML's causal forest, and tea-tasting's intervals. benchmarks/uplift.py runs this."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
import tea_tasting as tt
from econml.grf import CausalForest

home = Path(sys.argv[1])
pair = pd.read_parquet(home / "pair.parquet")
features = pd.get_dummies(pair.filter(like="profile_attribute_")).to_numpy(float)
treated, outcome = (pair["variant"] != "control").to_numpy(float), pair["active"].to_numpy()
effects, seconds = [], []
for split in pair.filter(like="train_"):
    training = pair[split].to_numpy()
    started = time.process_time()
    # With its default of 5 rows to a leaf the forest is slower, and gains 5.8 points.
    forest = CausalForest(min_samples_leaf=200, n_jobs=1, random_state=0)
    forest.fit(features[training], treated[training], outcome[training])
    effects.append(forest.predict(features[~training]).ravel().tolist())
    seconds.append(time.process_time() - started)

metrics = ["active", "active_days", "converted", "revenue"]
observed = pd.read_parquet(home / "features/experiment_learners.parquet", columns=["variant", *metrics])
experiment = tt.Experiment({metric: tt.Mean(metric) for metric in metrics})
intervals = {
    variant: {name: [r.effect_size, r.effect_size_ci_lower, r.effect_size_ci_upper] for name, r in results.items()}
    for (_, variant), results in experiment.analyze(observed, control="control", all_variants=True).items()
}
print(json.dumps({"effects": effects, "seconds": seconds, "intervals": intervals}))
