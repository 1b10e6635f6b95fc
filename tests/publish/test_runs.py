"""What whole runs publish, and when they do not."""

import subprocess
import sys
from datetime import date

import duckdb
import pytest

from tests.support.servers import PASSWORD
from tests.support.toys import everyone, files_with, step

pytestmark = pytest.mark.xdist_group("servers")

DAY = date(2025, 3, 4)
CHANCES = step("chances", everyone)


def test_only_a_good_run_of_the_newest_day_is_published_but_erasures_always_are(
    run_steps, toy_home, postgres, monkeypatch
):
    def published():
        return postgres.run("select learner_id, as_of from learnloop.chances order by 1")

    monkeypatch.setenv("LEARNLOOP_PUBLISH_URL", postgres.url)
    assert run_steps([CHANCES])["publish"].state == "ran"
    assert published() == [("ann-4711", DAY), ("bob-4712", DAY), ("cem-4713", DAY)]

    assert "look back" in run_steps([CHANCES], as_of=date(2025, 3, 1))["publish"].reason
    (toy_home.data() / "erasures.csv").write_text("learner_id\nbob-4712\n")
    (toy_home.data() / "contracts.csv").write_text("nothing,useful\n1,2\n")
    statuses = run_steps([CHANCES])
    assert (statuses["intake"].state, statuses["publish"].reason) == ("failed", "the last run failed")
    assert published() == [("ann-4711", DAY), ("cem-4713", DAY)]

    (toy_home.data() / "contracts.csv").unlink()
    monkeypatch.setenv("LEARNLOOP_PUBLISH_URL", postgres.url.replace(PASSWORD, f"{PASSWORD}-old"))
    statuses = run_steps([CHANCES])
    assert "authentication failed" in statuses["publish"].safe_reason and statuses["report"].state == "ran"
    assert not files_with(PASSWORD, toy_home.root)


def test_an_analyst_with_the_views_open_blocks_no_run(run_steps, toy_home):
    run_steps([CHANCES], as_of=date(2025, 3, 1))
    session = """import duckdb, sys
db = duckdb.connect(sys.argv[1])
for query in sys.stdin:
    print(db.sql(query).fetchall(), flush=True)"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", session, toy_home.views], **pipes) as analyst:

        def count():
            print("select count(*) from chances join learners using (learner_id)", file=analyst.stdin, flush=True)
            return analyst.stdout.readline().strip()

        assert count() == "[(2,)]"
        statuses = run_steps([CHANCES, step("more", everyone)])
        assert (statuses["publish"].state, count()) == ("ran", "[(3,)]")
    with duckdb.connect(toy_home.views, read_only=True) as db:
        assert db.sql("select comment from duckdb_views() where view_name = 'more'").fetchall() == [("A toy table.",)]
