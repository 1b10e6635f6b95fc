"""DATA in an S3 bucket."""

import gzip
import os

import pytest
from polars.testing import assert_frame_equal

from learnloop.cli.main import main
from learnloop.intake.sources.listing import listing
from learnloop.remote.s3 import Bucket
from learnloop.util.errors import UserError
from tests.support.relay import failing_relay
from tests.support.servers import HOST, PASSWORD, free_ports

pytestmark = pytest.mark.xdist_group("servers")

HEADER = "learner_id,started_at\n"


def test_only_new_and_changed_objects_are_fetched(bucket, site, other_site, monkeypatch):
    files = {
        "sessions/2025/01/a b+c.csv": f"{HEADER}ann,2025-01-05 10:00\n".encode(),
        "sessions/2025/02/é.csv.gz": gzip.compress(f"{HEADER}bob,2025-02-05 10:00\n,\nx,never\n".encode()),
        "sessions/_SUCCESS": b"",
        "sessions/.hidden.csv": b"junk",
        "exports/old/people_1.jsonl": b'{"learner_id": "ann", "signed_up_at": "2025-01-01"}\n',
        "videos/intro.csv": b"not read",
    }
    for name, content in files.items():
        bucket.put(name, content)
    site.data, toml = bucket.url + "/", 'intake.learners.files = "**/old/people_*"'
    site.load(toml=toml)
    assert site.accounts == other_site.load(files, toml).accounts and site.rejected == other_site.rejected
    for table in ("sessions", "learners"):
        assert_frame_equal(site.raw(table), other_site.raw(table), check_row_order=False)

    fetched, download = [], Bucket.download
    monkeypatch.setattr(Bucket, "download", lambda *given: (fetched.append(given[1].name), download(*given)))
    before = listing(site.data, site.home, "code", is_fresh=True)[0]
    bucket.put("sessions/2025/01/a b+c.csv", f"{HEADER}cem,2025-01-05 10:00\n".encode())
    assert listing(site.data, site.home, "code", is_fresh=True)[0] != before
    assert site.load().rows("sessions", "learner_id") == ["bob", "cem"]
    assert fetched == ["sessions/2025/01/a b+c.csv"]


def test_an_object_that_changes_during_the_read_stops_it(bucket, site, monkeypatch):
    bucket.put("sessions.csv", f"{HEADER}ann,2025-01-05\n".encode())
    download = Bucket.download
    monkeypatch.setattr(Bucket, "download", lambda *given: (bucket.put("sessions.csv", b"half"), download(*given)))
    site.data = bucket.url
    with pytest.raises(UserError, match="an object changed while it was being read"):
        site.load()


def test_init_and_check_and_their_errors(bucket, tmp_path, capsys, monkeypatch):
    bucket.put("lesson_views.csv", b"user_id,lesson_id,viewed_at\n" + b"1,2,2025-01-05\n" * 20_000)
    for published in ("published.json", "runs/2025-01-06_0/risks.parquet", "risks.parquet"):
        bucket.put(f"results/{published}", b"not input")
    home = ["--home", str(tmp_path)]
    assert main(["init", bucket.url, *home]) == main(["check", bucket.url, *home]) == 0
    assert "20,000 read = 20,000 loaded" in capsys.readouterr().out

    def refusal(url=bucket.url, **variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            assert main(["check", url, *home]) == 1
        [line] = capsys.readouterr().err.splitlines()
        assert PASSWORD not in line and os.environ["AWS_ACCESS_KEY_ID"] not in line
        return line

    assert "no such bucket" in refusal("s3://missing/data")
    assert "keys and the endpoint" in refusal(f"s3://key:{PASSWORD}@ready/data")
    assert "secret key does not go" in refusal(AWS_SECRET_ACCESS_KEY="wrong")
    assert "connection failed" in refusal(AWS_ENDPOINT_URL_S3=f"http://{HOST}:{free_ports(1)[0]}")
    with failing_relay(bucket.server.port, 100_000) as port:
        assert "connection failed" in refusal(AWS_ENDPOINT_URL_S3=f"http://{HOST}:{port}")
