"""A whole run that reads from all three kinds of server and publishes, beside the same run on files."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import duckdb
import polars as pl
import pytest

from learnloop.cli.main import main
from tests.cli.test_whole_runs import assert_same_outputs
from tests.conftest import SIMULATED_AS_OF
from tests.support.servers import PASSWORD
from tests.support.toys import files_with

pytestmark = pytest.mark.xdist_group("servers")

OBJECTS = 1010


def test_servers_give_the_outputs_of_files_and_receive_them(
    business, simulated_home, new_home, postgres, mariadb, bucket, tmp_path, monkeypatch, capsys
):
    tables = dict(business.tables)
    sessions = tables.pop("sessions").unique(maintain_order=True)
    assert len(sessions) == len(business.tables["sessions"]), "rows that two objects share would count once"

    def upload(number):
        sessions.gather_every(OBJECTS, number).write_parquet(content := io.BytesIO())
        bucket.put(f"in/sessions/{number}.parquet", content.getvalue())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(upload, range(OBJECTS)))
    for name in ("contracts", "learners"):
        mariadb.load(name, tables.pop(name))
    for name, table in tables.items():
        postgres.load(name, table)

    home = new_home(tmp_path / "home")
    home.default_config.write_text(f"""
        intake.sessions.source = "{bucket.url}/in"
        intake.contracts.source = "env:BILLING_URL"
        intake.learners.source = "env:BILLING_URL"
    """)
    monkeypatch.setenv("BILLING_URL", mariadb.url)
    monkeypatch.setenv("LEARNLOOP_PUBLISH_URL", f"{postgres.url} {bucket.url}/out")
    status = main(["run", postgres.url, "--home", str(home.root), "--as-of", str(SIMULATED_AS_OF)])
    shown = "".join(capsys.readouterr())
    assert status == 0 and "Published:" in shown, shown
    assert PASSWORD not in shown and not files_with(PASSWORD, home.root)

    outputs = {path.stem: pl.read_parquet(path) for path in home.outputs.glob("*.parquet")}
    assert set(json.loads(bucket.get("out/published.json"))["outputs"]) == outputs.keys()
    with duckdb.connect(home.views, read_only=True) as views:
        for name, output in outputs.items():
            counts = [(SIMULATED_AS_OF, len(output))] if len(output) else []
            assert postgres.run(f"select as_of, count(*) from learnloop.{name} group by 1") == counts
            assert views.sql(f"select as_of, count(*) from {name} group by 1").fetchall() == counts

    profiles = outputs["learner_profiles"]
    assert len(profiles) == len(pl.read_parquet(home.features / "learners.parquet"))
    assert not any(kind.is_nested() for kind in profiles.dtypes) and all(profiles.count().row(0))
    firsts = """select count(*) from learnloop.learner_profiles as p
        join learnloop.recommendations as r on r.learner_id = p.learner_id and r.rank = 1
        join content as c on (c.content_id, c.title, c.url) = (r.content_id, r.title, r.url)
        where (p.next_title, p.next_url) = (c.title, c.url)"""
    assert postgres.run(firsts) == [(outputs["recommendations"]["learner_id"].n_unique(),)]
    assert_same_outputs(home, simulated_home)
