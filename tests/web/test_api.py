import signal
import subprocess
from datetime import date, timedelta
from urllib.parse import quote

import polars as pl

from learnloop.home import Home
from learnloop.home.erasures import Erasures
from learnloop.home.runs import note_input
from learnloop.web import lists, results
from learnloop.web.access import Access
from learnloop.web.api import ListedItem
from learnloop.web.server import serving_in_background
from tests.support.pages import get, publish
from tests.support.product import LEARNLOOP, free_port, wait_for

NEXT_DAY = date(2025, 3, 11)


def items(address, learner_id):
    listed = get(address, f"/api/learners/{quote(learner_id, safe='')}/recommendations").json()
    return [(item["content_id"], item["is_for_newcomers"]) for item in listed]


def test_lists_come_best_first_and_only_an_unknown_learner_gets_the_newcomers(address, tables):
    assert items(address, "ann") == [("b", False), ("a", False), ("c", False)]
    assert items(address, "Bob@Example.com") == [("c", False)]
    assert items(address, tables["learners"]["learner_id"][2]) == [("a", False)]
    assert items(address, "seen-it-all") == []
    assert items(address, "ANN") == items(address, "nobody") == [("a", True)]
    assert get(address, "/api/learners/nobody").status == 404


def test_the_answers_are_as_openapi_describes_them(address):
    described = get(address, "/openapi.json").json()
    second = get(address, "/api/learners/ann/recommendations").json()[1]
    assert ListedItem(**second).model_dump() == second
    assert second.keys() == described["components"]["schemas"]["ListedItem"]["properties"].keys()
    assert [second[name] for name in ("rank", "title", "score", "popularity")] == [2, "Fractions", 0.5, 0.9]
    assert len(described["paths"]) == 3

    profile = get(address, "/api/learners/ann").json()
    assert profile["activity"]["weeks"][-3:] == [0, 1, 2]
    assert {each["name"]: each["probability"] for each in profile["chances"]} == {"p_leave_30d": 0, "p_not_renew": 0.8}
    assert (profile["attention"]["priority"], profile["value"]["residual_value"]) == (1, 42)
    assert [row["priority"] for row in get(address, "/api/worklist?course=Maths").json()["rows"]] == [2]
    assert get(address, "/api/worklist?page=0").status == 422


def test_a_list_that_spans_two_batches_is_whole(home, monkeypatch):
    monkeypatch.setattr(lists, "BATCH_ROWS", 2)
    served = results.Results(home)
    assert [item["content_id"] for item in served.recommendations("ann")] == ["b", "a", "c"]
    assert [item["content_id"] for item in served.recommendations("bob@example.com")] == ["c"]


def test_it_follows_runs_keeps_what_one_left_out_and_ignores_a_look_back(address, home, tables):
    changed = tables | {"recommendations": pl.DataFrame(tables["recommendations"]).with_columns(content_id=pl.lit("c"))}
    publish(home, changed, NEXT_DAY)
    assert items(address, "ann") == [("c", False)] * 3

    publish(home, {"learners": tables["learners"]}, NEXT_DAY + timedelta(1))
    assert items(address, "ann") == [("c", False)] * 3
    assert "which are as of 11 March 2025" in get(address, "/learners/ann").text

    note_input(home, NEXT_DAY + timedelta(1))
    note_input(home, date(2025, 2, 1))
    publish(home, tables, date(2025, 2, 1))
    assert get(address, "/api/learners/ann").json()["as_of"] == "2025-03-12"
    assert len(list(home.serving.glob("*/"))) == 2


def test_large_lists_load_while_the_last_ones_answer(address, home, tables, monkeypatch):
    monkeypatch.setattr(results, "QUICK_TO_LOAD_BYTES", 0)
    publish(home, tables | {"recommendations": tables["recommendations"][:1]}, NEXT_DAY)
    seen = []
    wait_for("the new lists", lambda: seen.append(len(items(address, "ann"))) or seen[-1] == 1, 60, every=0.01)
    assert set(seen) <= {3, 1}


def test_a_learner_is_gone_as_soon_as_the_erasure_is_recorded(address, home):
    erasures = Erasures()
    erasures.model_copy(update={"hashes": frozenset([erasures.hash("ann")])}).save(home)
    assert items(address, "ann") == [("a", True)]
    assert [get(address, path).status for path in ("/api/learners/ann", "/learners/ann")] == [404, 404]
    for path in ("/worklist", "/worklist.csv", "/api/worklist"):
        assert "payment has not come" not in get(address, path).text
        assert "bob@example.com" in get(address, path).text


def test_a_server_that_starts_before_the_first_run_says_so_and_then_follows(tmp_path, tables):
    home = Home(tmp_path)
    with serving_in_background(home, Access(), port=0) as address:
        for path in ("/", "/worklist", "/api/learners/ann/recommendations"):
            assert (get(address, path).status, "No run" in get(address, path).text) == (503, True)
        publish(home, tables, NEXT_DAY)
        assert len(items(address, "ann")) == 3


def test_the_command_serves_on_loopback_writes_nothing_and_stops_cleanly(home):
    def files():
        return {path: path.stat().st_mtime_ns for path in home.root.rglob("*")}

    before, port = files(), free_port()
    command = [*LEARNLOOP, "serve", "--home", str(home.root), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[1]
            assert address == f"http://127.0.0.1:{port}"
            assert get(address, "/").text == "<h1>The report</h1>"
            assert len(items(address, "ann")) == 3
            assert get(address, "/worklist", method="POST").status == 405
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stderr.read() == ""
    assert process.returncode == 0
    assert files() == before
