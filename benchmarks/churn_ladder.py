"""The new-learner ladder on a home's tables: python -m benchmarks.churn_ladder HOME

Run the areas segments and churn in HOME first. The networks are timed on every labelled learner, with JAX's import and
compilation included; the parallel LSTM shares that time with the two simpler ones.
"""

import sys
import time

from learnloop.home import Home
from learnloop.notebook import open_tables
from learnloop_ml.churn.new_learners import fit_new_learners, labelled_rows
from learnloop_ml.churn.sequences import Sequences


def main(root: str) -> None:
    (tables, _), settings = open_tables(root), Home(root).settings()
    rows, features, types = labelled_rows(tables, sys.maxsize, settings.seed)
    started, started_wall = time.process_time(), time.perf_counter()
    Sequences.fit(rows, features, types, settings.churn, settings.seed)
    cpu, wall = time.process_time() - started, time.perf_counter() - started_wall
    print(f"LSTMs on {rows['learner_id'].n_unique():,} learners and {len(types)} types: {wall:.1f} s ({cpu:.1f} CPU s)")

    report = fit_new_learners(tables, settings.churn, settings.seed)
    print(f"{'on later sign-ups':22}  AUC    PR-AUC  log loss")
    for each in (each for each in report.candidates if each.metrics):
        scores = "{auc:.3f}  {pr_auc:.3f}   {log_loss:.4f}".format(**each.metrics)
        print(f"{each.name:22}  {scores}{'  published' * (each.name == report.winner)}")
    print(report.tables.get("type_accuracy", ""))


if __name__ == "__main__":
    main(*sys.argv[1:])
