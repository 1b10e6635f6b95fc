import math
from datetime import UTC, datetime, time, timedelta

import polars as pl
import pytest

from learnloop.areas.operations.drift import score_drift, stability_index
from learnloop.areas.operations.outcomes import RISK_OUTCOMES, archive_risks
from learnloop.home import Home
from learnloop.home.manifest import InputManifest
from learnloop.home.runs import note_input
from learnloop.home.store import Store, open_last_run
from learnloop.intake.audit.logs import log_warnings
from learnloop.steps import Inputs, Table
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.simulate.business import simulate
from tests.conftest import SIMULATED_AS_OF as AS_OF


def manifest_of(day):
    return InputManifest(as_of=day, rows={"sessions": 1}, supplied_columns=[], last_activity_at=None)


def test_the_stability_index_follows_its_formula():
    before, after = pl.Series([0.0] * 5000 + [1.0] * 5000), pl.Series([0.0] * 2000 + [1.0] * 8000)
    assert stability_index(before, after) == pytest.approx(0.3 * math.log(0.5 / 0.2) + 0.3 * math.log(0.8 / 0.5), 0.01)


def test_scores_that_moved_since_the_last_run_are_named(tmp_path):
    home, scores = Home(tmp_path), pl.DataFrame({"p": [number / 1000 for number in range(500)]})
    home.outputs.mkdir()
    scores.write_parquet(home.outputs / "risk.parquet")
    store, table = Store(home, manifest_of(AS_OF), {}), Table("risk", "", ["learner_id"], ["p"])
    assert score_drift(store, table, scores * 1.02, 0.25) == []
    assert "risk.p has drifted" in score_drift(store, table, scores * 2, 0.25)[0]


@pytest.mark.parametrize(
    ("days_old", "last_rows", "failed"),
    [(0, 110, []), (5, 100, ["is_fresh"]), (0, 400, ["is_steady"]), (0, 10, ["is_steady"])],
)
def test_a_stale_log_and_a_jump_in_volume_warn(days_old, last_rows, failed, tmp_path):
    home, as_of = Home(tmp_path), datetime.now(UTC).date() - timedelta(days_old)
    noon = datetime.combine(as_of, time(12))
    moments = [noon - timedelta(back) for back in range(1, 40) for _ in range(last_rows if back == 1 else 100)]
    home.raw.mkdir()
    pl.DataFrame({"started_at": moments}).write_parquet(home.raw / "sessions.parquet")
    found = log_warnings(home, "sessions", manifest_of(as_of), home.settings())
    assert [check for check, warnings in found.items() if warnings] == failed


def test_published_risks_are_scored_by_the_labels_that_models_learn_from(run_tables, read_table):
    home = run_tables(simulate(1500, AS_OF, days=200).tables, AS_OF, ["features"])
    grains = {name: ["learner_id"] for name in RISK_OUTCOMES.reads} | {"contract_states": ["learner_id", "from_day"]}
    inputs = Inputs(open_last_run(home), home.settings(), grains)

    def publish(day):
        """Risks that are 0.9 where the label is true and 0.1 where it is false."""
        labels = read_table(home, "snapshot_labels").filter(day=day)
        names = {"p_active_7d": "is_active_7d", "p_leave_30d": "has_left_30d", "p_not_renew": "has_not_renewed"}
        risks = labels.with_columns(**{risk: pl.col(label) * 0.8 + 0.1 for risk, label in names.items()})
        archive_risks(home, day, {"reengagement": risks, "subscriber_risk": risks})

    with pytest.raises(NotEnoughData):
        RISK_OUTCOMES.run(inputs)
    old, recent = AS_OF - timedelta(63), AS_OF - timedelta(7)
    publish(old)
    publish(recent)
    # Neither a look back nor doubtful input settles anything. The night after them does.
    published = set(home.history.rglob("*"))
    for night in ({"as_of": AS_OF - timedelta(1)}, {"as_of": AS_OF, "doubts": ["sessions has lost rows"]}):
        note_input(home, **night)
        RISK_OUTCOMES.run(inputs)
        assert set(home.history.rglob("*")) == published
    note_input(home, AS_OF)
    scored = RISK_OUTCOMES.run(inputs).tables["risk_outcomes"]

    assert scored.select("risk", "published_on").rows() == [
        *[("p_active_7d", old), ("p_active_7d", recent), ("p_leave_30d", old), ("p_not_renew", old)]
    ]
    assert scored["log_loss"].to_list() == pytest.approx([-math.log(0.9)] * 4)
    assert scored["auc"].to_list() == [1] * 4
    assert {path.stem for path in home.history.glob("*/*.parquet")} == {str(recent)}
    assert RISK_OUTCOMES.run(inputs).tables["risk_outcomes"].equals(scored)

    # Half of the export is missing, and was let through. The scores on record stand.
    note_input(home, AS_OF, ["sessions has lost rows"])
    (active_days, *_) = inputs.store.files("active_days")
    pl.read_parquet(active_days).clear().write_parquet(active_days)
    assert RISK_OUTCOMES.run(inputs).tables["risk_outcomes"].equals(scored)
    note_input(home, AS_OF)
    assert not RISK_OUTCOMES.run(inputs).tables["risk_outcomes"].equals(scored)
