import json

import polars as pl
import pytest

from learnloop.util.errors import UserError
from tests.support.relay import failing_relay
from tests.support.releases import FIRST_DAY, Publisher
from tests.support.servers import HOST

pytestmark = pytest.mark.xdist_group("servers")

RISKS = {"risks": {"learner_id": ["ann", "bob"]}}


def test_a_bucket_gets_whole_sets_and_erasures(bucket, publisher, tmp_path):
    bucket.put("runs/mine.txt", b"kept")
    publisher.publish(bucket.url, RISKS | {"plans": {"plan": ["a"]}})
    for day in (1, 2):
        publisher.publish(bucket.url, RISKS, day)
    manifest = json.loads(bucket.get("published.json"))
    assert (manifest["as_of"], manifest["outputs"]) == ("2025-03-03", ["risks"])
    assert bucket.get(f"{manifest['folder']}risks.parquet") == bucket.get("risks.parquet")
    assert sorted(name.rpartition("/")[2] for name in bucket.names()) == [
        "mine.txt",
        "published.json",
        *["risks.parquet"] * 3,
    ]

    publisher.erase("bob")
    publisher.publish(bucket.url, None)
    tables = [pl.read_parquet(bucket.get(name)) for name in bucket.names() if name.endswith(".parquet")]
    assert [table["learner_id"].to_list() for table in tables] == [["ann"], ["ann"]]
    with pytest.raises(UserError, match="another home"):
        Publisher(tmp_path / "other").publish(bucket.url, RISKS)


def test_a_bucket_lost_midway_keeps_the_old_set_and_holds_up_no_database(bucket, postgres, publisher, monkeypatch):
    publisher.publish(bucket.url, RISKS)
    large = {"lists": {"learner_id": pl.int_range(100_000, eager=True).hash().cast(pl.String)}}
    with failing_relay(bucket.server.port, 300_000) as port, pytest.raises(UserError, match="cannot be published to"):
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://{HOST}:{port}")
        publisher.publish(f"{bucket.url} {postgres.url}", RISKS | large, day=1)
    assert json.loads(bucket.get("published.json"))["as_of"] == str(FIRST_DAY)
    assert pl.read_parquet(bucket.get("risks.parquet"))["as_of"][0] == FIRST_DAY
    assert postgres.run("select count(*) from learnloop.lists") == [(100_000,)]
