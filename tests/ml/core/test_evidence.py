import numpy as np
import pytest

from learnloop.home.status import Status
from learnloop.registry.training import _describe
from learnloop.report.comparisons import verdict
from learnloop_ml.core.evidence import CLEAR_LEAD, Evidence, weigh_evidence
from learnloop_ml.core.fit_result import Candidate, FitResult


def test_the_best_of_many_useless_candidates_is_not_flattered():
    leads, flattered = [], []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        losses = {str(number): rng.normal(size=200) for number in range(30)} | {"baseline": np.zeros(200)}
        winner = min(losses, key=lambda name: losses[name].mean())
        leads.append(weigh_evidence(losses, winner, "baseline", days=np.arange(200) % 10).lead)
        flattered.append(-losses[winner].mean() * np.sqrt(200))
    assert np.mean(flattered) > 1.9
    assert abs(np.mean(leads)) < 0.2
    assert np.mean(np.array(leads) > CLEAR_LEAD) < 0.08


def test_copies_of_a_learners_row_add_no_evidence_and_counts_equal_their_rows():
    gains = np.random.default_rng(0).normal(0.2, 1, 100)

    def evidence(copies, **more):
        losses = {"ours": -np.repeat(gains, copies), "naive": np.zeros(100 * copies)}
        return weigh_evidence(losses, "ours", "naive", np.repeat(range(100), copies), choose=lambda _: "ours", **more)

    once = evidence(1)
    assert once.lead == pytest.approx(gains.mean() / gains.std() * 10)
    assert evidence(9, learners=np.repeat(range(100), 9)).lead == pytest.approx(once.lead)
    assert evidence(1, repeats=np.full(100, 9)).lead == pytest.approx(evidence(9).lead)
    assert (once.cases, evidence(1, labels=np.arange(100) < 7).cases) == (100, 7)


@pytest.mark.parametrize(
    ("evidence", "score", "said"),
    [
        (Evidence(1.2e65, 1, cases=2, lead=9), None, "not tested: too few later cases"),
        (Evidence(1.2, 1, cases=200, lead=1), 1.2, "no clear lead over its baseline"),
        (Evidence(1.2, 1, cases=200, lead=3), 1.2, "beats its baseline"),
        (Evidence(0.9, 1, cases=200, lead=-1), 0.9, "does not beat its baseline"),
        (None, 1.5, "no clear lead over its baseline"),
    ],
)
def test_a_verdict_needs_enough_cases_and_a_clear_lead(evidence, score, said):
    candidates = [Candidate("ours", {"lift": 1.5}), Candidate("naive", {"lift": 1})]
    status = Status(name="toy", title="Toy", area="toys")
    _describe(FitResult(None, "lift", True, candidates, "ours", "naive", evidence=evidence), status)
    assert (status.comparison.score, verdict(status.comparison)) == (score, said)
    assert bool(status.warnings) == (said == "does not beat its baseline")
