"""One person is one learner, and staff are none."""

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnloop.home.erasures import Erasures, read_erasures
from learnloop.util.errors import UserError
from learnloop.util.ids import canonical_id, canonical_id_sql

LOG, PEOPLE = "learner_id,started_at\n", "learner_id,signed_up_at,household_id\n"


@given(st.text("aZİΣßÉ@. \n", max_size=5), st.sampled_from(["", "@X.org"]))
def test_python_and_sql_spell_an_id_alike(start, end):
    [(found,)] = duckdb.execute(f"select {canonical_id_sql('id')} from (select ? as id)", [start + end]).fetchall()
    assert found == canonical_id(start + end)


def test_addresses_ignore_letter_case_and_other_ids_keep_it(site):
    sessions = LOG + "".join(f"{who},2024-01-02\n" for who in ("ANN@x.org", "ann@x.org", "aB", "Ab", "Gone@x.org"))
    learners = PEOPLE + "Ann@X.org,2024-01-01,Dad@X.org\naB,2024-01-01,H\nAb,2024-01-01,h\n"
    site.load({"sessions.csv": sessions, "learners.csv": learners, "erasures.csv": "learner_id\ngone@X.org\n"})
    assert site.rows("sessions", "learner_id") == ["Ab", "aB", "ann@x.org", "ann@x.org"]
    assert site.rows("learners", "learner_id", "household_id") == [("Ab", "h"), ("aB", "H"), ("ann@x.org", "dad@x.org")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"learners.csv": PEOPLE + "AB1,2024-01-01,\n"}, "learner_id in sessions match those in learners"),
        (
            {
                "content.csv": "content_id,course\nx,Maths\n",
                "enrolments.csv": "learner_id,course,starts_at\nab1,MATHS,2024-01-01\n",
            },
            "course in enrolments match those in content",
        ),
    ],
)
def test_ids_that_match_only_without_their_case_stop_the_run(site, files, message):
    with pytest.raises(UserError, match=f"{message} only without their letter case"):
        site.load(files | {"sessions.csv": LOG + "ab1,2024-01-02\n"})


def test_an_erasure_on_record_under_the_old_spelling_holds_for_every_spelling(site):
    (erasures := Erasures()).adding([erasures.hash("Ann@X.org")]).save(site.home)
    sessions = LOG + "Ann@X.org,2024-01-02\nANN@X.ORG,2024-01-02\nBo@X.org,2024-01-02\n"
    site.load({"learners.csv": PEOPLE + "ann@x.org,2024-01-01,\n", "sessions.csv": sessions})
    assert site.rows("sessions", "learner_id") == ["bo@x.org"] and not site.holds("ann@")
    assert read_erasures(site.home).among(["ann@x.org", "ANN@x.org", "bo@x.org"]) == {"ann@x.org", "ANN@x.org"}


def test_staff_leave_every_table_for_as_long_as_they_are_marked(site):
    def learners(mark):
        return {"learners.csv": f"learner_id,signed_up_at,is_staff\npupil,2024-01-01,\ntutor,2024-01-01,{mark}\n"}

    links = "learner_id,other_id,created_at\npupil,tutor,2024-01-01\n"
    site.load(learners("yes") | {"sessions.csv": LOG + "pupil,2024-01-02\ntutor,2024-06-01\n", "links.csv": links})
    assert site.accounts == {"learners.csv": (1, 0, 1, 0), "sessions.csv": (1, 0, 1, 0), "links.csv": (0, 0, 1, 0)}
    before = site.fingerprint
    assert site.load().fingerprint == before
    assert site.load(learners("no")).rows("sessions", "learner_id") == ["pupil", "tutor"]
    assert site.fingerprint["sessions"] != before["sessions"]
