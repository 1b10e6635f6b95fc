import hashlib
import sqlite3
from contextlib import closing

import polars as pl

from learnloop.mail.ledger import open_ledger
from learnloop.upkeep.migration import migrate
from tests.support.mail import HEADER, School


def arm_in_0_2(household):
    lot = int.from_bytes(hashlib.sha256(f"outreach:{household}".encode()).digest()[:8])
    return "holdout" if lot < 0.5 * 2**64 else "treatment"


def test_arms_refusals_and_the_ledger_outlast_an_upgrade_that_comes_with_new_ids(tmp_path):
    school = School(tmp_path, holdout_share=0.5)
    home = school.home
    placeholder = next(name for name in ("unknown", "none", "n/a", "0", "null") if arm_in_0_2(name) == "holdout")
    old = pl.DataFrame(
        [(f"L{n}@Example.com", f"H{n}" if n < 40 else placeholder, f"{n}@example.com", n != 1) for n in range(60)],
        ["learner_id", "household_id", "contact_email", "contact_allowed"],
        orient="row",
    )
    for folder in (home.raw, home.features, home.mail):
        folder.mkdir()
    for folder in (home.raw, home.features):
        old.write_parquet(folder / "learners.parquet")
    with closing(sqlite3.connect(home.mail / "ledger.sqlite")) as db, db:
        db.execute("create table sent (message_id, learner_id, reason, sent_on, state)")
        for state in ("sent", "refused"):
            db.execute("insert into sent values (?, 'L0@Example.com', 'trial_ending', '2025-03-01', ?)", [state] * 2)
    home.update_record(format_version=1)
    migrate(home, school.settings)

    school.write("learners.csv", HEADER)
    learners = [
        {"learner_id": f"l{n}@example.com", "household_id": f"new{n}", "contact_email": f"{n}@example.com"}
        for n in range(60)
    ]
    plan = school.run([*learners, {"learner_id": "sibling", "contact_email": "1@example.com"}])
    arms = dict(plan["learner_id", "arm"].rows())
    assert [arms[f"l{n}@example.com"] for n in range(40)] == [arm_in_0_2(f"H{n}") for n in range(40)]
    assert {arms[f"l{n}@example.com"] for n in range(40, 60)} == {"holdout", "treatment"}
    assert plan.filter(learner_id="sibling")["suppression"].item() == "address_opted_out"
    with open_ledger(home) as ledger:
        assert ledger.history()["learner_id", "message_id"].rows() == [("l0@example.com", "sent")]
