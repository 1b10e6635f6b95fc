"""Release 0.2.0's lift in active days. benchmarks/experiments_power.py runs this on that release's library."""

import json
import sys
from datetime import date
from pathlib import Path

import polars as pl
from learnloop_ml.outreach.results import measure_lift
from scipy.stats import t

from learnloop_ml.outreach.settings import OutreachSettings

folder, simulations, as_of = Path(sys.argv[1]), int(sys.argv[2]), date.fromisoformat(sys.argv[3])
no_decisions = {"learner_id": pl.String, "is_decided": pl.Boolean, "due_on": pl.Date, "has_renewed": pl.Boolean}
rows = []
for seed in range(simulations):
    tables = {
        "learners": pl.scan_parquet(folder / f"{seed}-learners.parquet"),
        "active_days": pl.scan_parquet(folder / f"{seed}-days.parquet"),
        "renewal_decisions": pl.LazyFrame(schema=no_decisions),
    }
    history = pl.read_parquet(folder / f"{seed}-messages.parquet").with_columns(sent_on=pl.col("sent_at").dt.date())
    lift = measure_lift(tables, history, as_of, OutreachSettings(experiment=str(seed))).row(0, named=True)
    error = (lift["upper"] - lift["lift"]) / t.ppf(0.975, lift["holdout_households"] - 1)
    rows.append(
        lift | {"effect": lift["lift"], "standard_error": error, "effect_per_messaged": lift["lift_per_messaged"]}
    )
print(json.dumps(rows, default=str))
