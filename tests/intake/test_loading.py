"""Whole loads: overlapping files, erasures, what is read again, failures and the as-of day."""

from datetime import date
from pathlib import Path

import polars as pl
import pytest

from learnloop.home.erasures import read_erasures
from learnloop.home.manifest import read_manifest
from learnloop.intake.load import intake_notes
from learnloop.intake.merging.reader import Reader
from learnloop.intake.survey import write_manifest
from learnloop.util.errors import UserError

LOG = "learner_id,started_at\n"
ONE_SESSION = {"sessions.csv": LOG + "a,2024-01-01\n"}


@pytest.fixture
def files_read(monkeypatch):
    names, read = [], Reader.read
    monkeypatch.setattr(Reader, "read", lambda self, file, *rest: names.append(file.name) or read(self, file, *rest))
    return names


def manifest(site, as_of=None):
    return write_manifest(site.home, site.settings, site.fingerprint, as_of)


def test_a_row_counts_as_often_as_in_the_file_that_has_it_most(site):
    newer = pl.DataFrame({"Started At": [date(2024, 1, 1), date(2024, 1, 2)], "Learner ID": ["a", "b"]})
    site.load(
        {"sessions/9.csv": LOG + "a,2024-01-01\n" * 2 + "b,2024-01-02\nc,2024-01-02\n", "sessions/10.parquet": newer}
    )
    assert site.rows("sessions", "learner_id") == ["a", "a", "b", "c"]
    assert site.accounts == {"sessions/9.csv": (3, 1, 0, 0), "sessions/10.parquet": (1, 1, 0, 0)}
    assert intake_notes(site.home) == ["sessions: 2 of 6 rows left out as duplicates."]


def test_rows_are_compared_on_the_dropped_columns_that_their_files_share(site):
    header = "learner_id,started_at,event"
    site.load({"sessions/1.csv": f"{header}\na,2024-01-01,x\n", "sessions/2.csv": f"{header}\na,2024-01-01,y\n"})
    assert len(site.raw("sessions")) == 2
    site.load({"sessions/3.csv": f"{header},browser,words\na,2024-01-01,y,Edge,5\n", "sessions/4.csv": ""})
    assert site.rows("sessions", "measure_words") == [None, 5]


def test_a_day_without_rows_changes_nothing(site):
    log, people = "learner_id,started_at,words\n", "learner_id,signed_up_at,credits\n"
    files = {
        "sessions/1.csv": log + "a,2024-01-01,1\n",
        "sessions/2.csv": log + "a,2024-01-01,2\n",
        "sessions/3.csv": log,
    }
    files |= {"learners/1.csv": people + "a,2024-01-01,60\n", "learners/2.csv": people}
    site.load(files, 'intake.learner_attributes = ["credits"]')
    assert site.rows("sessions", "measure_words") == [1, 2]
    assert site.rows("learners", "attribute_credits") == [60]


def test_the_newest_file_wins_and_within_a_file_the_earliest_row(site):
    header = "learner_id,signed_up_at,country,contact_allowed\n"
    old = header + "a,2024-01-01,ES,yes\nb,2024-01-01,FR,yes\nb,2024-01-01,FR,yes\nb,2024-05-01,IT,no\n"
    site.load(ONE_SESSION | {"learners/1.csv": old, "learners/2.csv": header + "a,2024-02-01,PT,yes\n"})
    assert site.rows("learners", "learner_id", "country", "contact_allowed") == [("a", "PT", True), ("b", "FR", False)]
    assert site.accounts["learners/1.csv"] == (1, 3, 0, 0)
    assert "differed from the row kept" in intake_notes(site.home)[0]


@pytest.mark.parametrize("is_one_file", [False, True])
def test_a_contract_first_open_and_later_ended_is_one(site, is_one_file):
    header, first, later = (
        "learner_id,plan,starts_at,ended_at\n",
        "a,m,2024-01-01,\nb,m,2024-01-01,\n",
        "a,m,2024-01-01,2024-03-01\n",
    )
    files = {"contracts/1.csv": header + first, "contracts/2.csv": header + later}
    site.load({"contracts.csv": header + later + first} if is_one_file else files)
    assert site.rows("contracts", "learner_id", "ended_at") == [("a", "2024-03-01"), ("b", None)]


def test_an_erasure_is_thorough_and_outlasts_its_file(site, files_read):
    site.load(
        {
            "sessions/1.csv": LOG + "gone-1,2024-01-01\ngone-1,soon\nkept,2024-01-01\nkept,soon\n",
            "learners.csv": "learner_id,signed_up_at\ngone-1,2024-01-01\n",
            "links.csv": "learner_id,other_id,created_at\nkept,gone-1,2024-01-01\ngone-1,kept,2024-01-01\n",
        }
    )
    assert site.holds("gone-1")
    before = site.fingerprint
    site.load({"erasures.csv": "learner_id\ngone-1\n"})
    assert files_read[3:] == ["erasures.csv"]
    assert site.fingerprint != before
    assert site.accounts["sessions/1.csv"] == (1, 0, 2, 1)
    assert site.rejected == [(5, "started_at is not a date or time")]
    assert not site.holds("gone-1")

    site.load({"erasures.csv": "learner_id\n", "sessions/2.csv": LOG + "gone-1,2024-01-02\n"})
    assert site.rows("sessions", "learner_id") == ["kept"]
    assert not site.holds("gone-1")
    assert read_erasures(site.home).among(["gone-1", "kept"]) == {"gone-1"}


def test_an_erasure_finds_an_id_that_was_saved_as_a_float(site):
    site.load({"sessions.csv": LOG + "7,2024-01-01\n007,2024-01-01\n", "erasures.csv": "learner_id\n7.0\n"})
    assert site.rows("sessions", "learner_id") == ["007"]
    assert read_erasures(site.home).among(["7", "7.0", "007"]) == {"7", "7.0"}


def test_only_changed_files_are_read_and_the_result_equals_a_first_load(site, other_site, files_read):
    files = {"sessions/1.csv": LOG + "a,2024-01-01\n", "sessions/2.csv": LOG + "a,2024-01-02\n"}
    files["erasures.csv"] = "learner_id\nb\n"
    manifest(site.load(files))
    stamps = {path: path.stat().st_mtime_ns for path in site.home.raw.iterdir()}
    manifest(site.load())
    assert stamps == {path: path.stat().st_mtime_ns for path in site.home.raw.iterdir()}

    late = {"sessions/3.csv": LOG + "late,2023-12-20\na,2024-01-02\n"}
    site.load(late)
    assert sorted(files_read) == sorted(files | late)
    other_site.load(files | late)
    assert site.accounts == other_site.accounts
    assert site.rows("sessions", "started_at") == other_site.rows("sessions", "started_at")

    (site.data / "sessions/1.csv").unlink()
    assert site.load(toml='timezone = "Asia/Tokyo"').rows("sessions", "started_at") == [
        "2023-12-19 15:00:00",
        "2024-01-01 15:00:00",
    ]


def test_the_fingerprint_follows_the_contents_alone(site, other_site):
    assert site.load(ONE_SESSION).fingerprint == other_site.load(ONE_SESSION).fingerprint
    assert site.load({"sessions.csv": LOG + "b,2024-01-01\n"}).fingerprint != other_site.fingerprint


def test_a_failed_load_leaves_the_last_good_tables(site):
    good = manifest(site.load(ONE_SESSION))
    with pytest.raises(UserError):
        site.load({"sessions.csv": LOG + "b,2024-01-01\n", "launches.csv": "nothing,useful\n"})
    assert site.rows("sessions", "learner_id") == ["a"]
    assert read_manifest(site.home) == good


def test_a_load_killed_while_it_publishes_does_not_pass_as_current(site, monkeypatch):
    manifest(site.load(ONE_SESSION))
    replace, moved = Path.replace, []

    def dying(path, target):
        if target.parent == site.home.raw and (moved.append(path) or len(moved) == 2):
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        site.load({"sessions.csv": LOG + "b,2024-01-01\n", "learners.csv": "learner_id,signed_up_at\nb,2024-01-01\n"})
    with pytest.raises(UserError):
        read_manifest(site.home)
    assert site.load().rows("sessions", "learner_id") == site.rows("learners", "learner_id") == ["b"]


def test_stray_dates_do_not_move_the_as_of_day(site):
    site.load({"sessions.csv": LOG + "a,1900-01-01\na,1970-01-01\na,2024-03-05 23:00\na,2099-01-01\n"})
    assert (manifest(site).as_of, manifest(site).rows["sessions"]) == (date(2024, 3, 6), 1)
    assert [line for line, _ in site.rejected] == [2, 3]


def test_the_snapshot_knows_nothing_from_after_its_day(site, other_site):
    header = "learner_id,plan,starts_at,ended_at,price\n"
    site.load({"contracts.csv": header + "a,m,2024-01-01,2024-06-01,\nb,m,2024-05-01,,9\n"})
    other_site.load({"contracts.csv": header + "a,m,2024-01-01,,\n"})
    whole, cut = (manifest(each, date(2024, 3, 1)).model_dump(exclude={"versions"}) for each in (site, other_site))
    assert whole == cut
