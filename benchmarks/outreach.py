"""CPU seconds of each part of outreach, for schools in which one learner in ten has a reason to be contacted."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from learnloop.mail.consent import NO_MESSAGES
from learnloop.mail.outbox import write_outbox
from learnloop.mail.planning import make_plan
from learnloop.upkeep.consent import record_refusals
from tests.support.mail import MONDAY, School, mail_server
from tests.support.outreach import CONTRACTS, TABLES, learner_tables

SENT = 1000


@contextmanager
def timed(label: str) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"  {label}: {time.process_time() - started:.2f} s", flush=True)


def measure(count: int, folder: Path) -> None:
    number, family = pl.int_range(count), pl.int_range(count) * 3 // 4
    learners = (
        learner_tables([{"age": 7}], MONDAY)["learners"]
        .collect()[[0] * count]
        .with_columns(
            learner_id=number.cast(pl.String),
            household_id=pl.format("h{}", family),
            contact_email=pl.format("family{}@example.com", family),
            contact_allowed=family % 7 > 0,
            p_active_7d=pl.when(number % 10 == 0).then(0.2).otherwise(0.9),
        )
    )
    tables = dict.fromkeys(TABLES, learners.lazy())
    raw = {"learners": learners.lazy(), "contracts": CONTRACTS.to_frame().lazy(), "messages": NO_MESSAGES.lazy()}
    school = School(folder, holdout_share=0.1)
    exported = learners.select("learner_id", "household_id", "contact_email", "contact_allowed", signed_up_at="day")
    exported.write_csv(school.data / "learners.csv")

    print(f"{count:,} learners")
    with timed("recording the refusals of a new export"):
        record_refusals(school.home, school.settings)
    for label in ("the first plan", "a later plan"):
        with timed(label):
            plan = make_plan(school.home, tables, raw, MONDAY, school.settings)
    with timed(f"writing {plan['message_id'].drop_nulls().n_unique():,} messages"):
        write_outbox(school.home, plan, MONDAY, school.settings.outreach)


def measure_sending(folder: Path) -> None:
    with mail_server(folder) as mailbox:
        school = School(folder, **mailbox.settings)
        school.enrol([f"family{number}@example.com" for number in range(SENT)], items=[{"title": "Sums"}] * 3)
        with timed(f"sending {SENT:,} messages, the server's work included"):
            assert school.send() == {"sent": SENT}


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or [10_000, 100_000, 1_000_000]):
        with tempfile.TemporaryDirectory() as folder:
            measure(count, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        measure_sending(Path(folder))
