"""Ann and Bob share an address. Whatever becomes of Bob's refusal, Ann's message must not go there."""

import shutil
from datetime import timedelta

import polars as pl
import pytest

from learnloop.cli.main import main
from learnloop.home.erasures import read_erasures
from learnloop.mail.keys import Keys
from learnloop.mail.ledger import erase
from learnloop.mail.outbox import write_outbox
from learnloop.util.errors import UserError
from tests.support.mail import EVENING, HEADER, MONDAY
from tests.support.toys import files_with

ANN, BOB = "ann,2025-01-01,mum@example.com,true", "bob,2025-01-01,mum@example.com,true"
LOG = "learner_id,sent_at,bounced_at,unsubscribed_at"


def anns_fate(school, address="mum@example.com"):
    return school.run([{"learner_id": "ann", "contact_email": address}])["suppression"].item()


@pytest.mark.parametrize(
    "refusal",
    [
        "bob,not a date,mum@example.com,false",
        "bob,2025-01-01,Mum@Example.com,unsubscribed",
        "bob,2025-01-01,mum@example.com,ask again later",
        "bob,2099-01-01,mum+bob@example.com,no",
        "bob,2025-01-01,,no",
        "bob,2025-01-01,Mum <mum@example.com>,no",
        "bob,1 Jan,2025,mum@example.com,no",
        ",2025-01-01,mum@example.com,no",
    ],
)
def test_a_refusal_outlasts_its_row_and_an_older_yes(school, refusal):
    school.write("learners/1.csv", HEADER, ANN, BOB)
    school.read()
    school.write("learners/2.csv", HEADER, refusal, ANN)
    school.read()
    (school.data / "learners/2.csv").unlink()
    assert anns_fate(school) == "address_opted_out"


def test_only_a_yes_from_the_one_who_refused_lifts_it(school):
    for rows, fate in [
        ([ANN, BOB.replace("true", "false")], "address_opted_out"),
        ([ANN], "address_opted_out"),
        ([ANN, BOB.replace("true", "")], "address_opted_out"),
        ([ANN, BOB.replace("mum", "dad")], "address_opted_out"),
        ([ANN, BOB], None),
    ]:
        school.write("learners.csv", HEADER, *rows)
        assert anns_fate(school) == fate


def test_neither_a_no_that_is_taken_back_nor_a_yes_without_an_id_is_a_refusal(school):
    school.write("learners/1.csv", HEADER, ANN, BOB.replace("true", "false"))
    school.write("learners/2.csv", HEADER, ANN, BOB, BOB.removeprefix("bob"))
    assert anns_fate(school) is None


def test_an_erased_sibling_leaves_a_refusal_without_id_or_address(school):
    school.write("learners.csv", HEADER, ANN, "bob-4711,2025-01-01,mum@example.com,false")
    school.read()
    erasures = read_erasures(school.home)
    erasures.hashes |= {erasures.hash("bob-4711")}
    erasures.save(school.home)
    erase(school.home, erasures.among)
    school.write("learners.csv", HEADER, ANN, "bob-4711,2025-01-01,mum@example.com,false")
    school.read()
    assert files_with("bob-4711", school.home.root) == files_with("mum@", school.home.root) == []
    school.write("learners.csv", HEADER, ANN)
    assert anns_fate(school) == "address_opted_out"


def test_an_unsubscribe_holds_against_a_standing_yes_until_a_no_becomes_a_yes(school):
    school.write("learners.csv", HEADER, ANN, BOB)
    school.write("messages.csv", LOG, "bob,2025-01-05,,2099-01-01")
    assert anns_fate(school) == "unsubscribed"
    for answer, fate in [("true", "unsubscribed"), ("false", "address_opted_out"), ("true", None)]:
        school.write("learners.csv", HEADER, ANN, BOB.replace("true", answer))
        assert anns_fate(school) == fate


def test_a_bounce_stays_with_the_address_that_bounced(school):
    school.write("learners.csv", HEADER, ANN)
    school.write("messages.csv", LOG, "ann,2025-01-05,2025-01-05,")
    assert anns_fate(school) == "bounced"
    school.write("learners.csv", HEADER, ANN.replace("mum", "mom"))
    assert anns_fate(school, "mom@example.com") is None


def test_an_unreadable_unsubscribe_holds_mail_back_until_it_is_mended(school):
    school.write("learners.csv", HEADER, ANN)
    for value, fate in [("yes please", "unsubscribed"), ("", None)]:
        school.write("messages.csv", LOG, f"ann,2025-01-05,,{value}")
        assert anns_fate(school) == fate


def test_the_operator_refuses_by_token_and_lifts_by_address(school, capsys):
    def consent(*arguments):
        return main(["consent", *arguments, "--home", str(school.home.root)])

    school.write("learners.csv", HEADER, ANN)
    plan = school.run([{"learner_id": "ann", "contact_email": "mum@example.com"}])
    write_outbox(school.home, plan, MONDAY, school.settings.outreach)
    token = Keys(school.home).token("mum@example.com")
    forged = ("1" if token[0] == "0" else "0") + token[1:]
    assert consent("refuse", forged) == 1
    assert consent("refuse", token) == 0
    assert pl.read_csv(school.home.outbox / "messages.csv").is_empty()
    school.write("messages.csv", LOG, "ann,2025-01-05,2025-01-05,2025-01-06")
    assert anns_fate(school) == "bounced"
    capsys.readouterr()
    assert consent("show", "ann") == 0
    assert capsys.readouterr().out == "ann: refused (bounced, operator, unsubscribed)\n"
    assert consent("lift", "Mum@example.com") == 0
    assert anns_fate(school) is None

    (school.home.mail / "secret").unlink()
    with pytest.raises(UserError, match="secret is missing"):
        school.read()


def test_send_looks_at_the_newest_data(school, mailbox):
    school.enrol([f"{n}@example.com" for n in range(7)], contract_state="trial", trial_ends_on=MONDAY + timedelta(2))
    rows = [f"{n},2025-01-01,{n}@example.com,{n != 1}" for n in range(6)]
    school.write("learners.csv", HEADER, *rows)
    school.write("erasures.csv", "learner_id", "2")
    school.write("contracts.csv", "learner_id,plan,starts_at,ends_at", "3,monthly,2025-03-12,2025-04-12")
    log = ["4,2025-01-05,,2025-03-10 09:00,", "5,2025-03-10 09:00,,,trial_ending"]
    school.write("messages.csv", f"{LOG},reason", *log)
    assert school.send() == {"sent": 1, "withdrawn": 6}
    assert mailbox.recipients() == ["0@example.com"]


def test_nothing_is_sent_after_a_failed_run_or_a_look_back_or_without_the_data(school, mailbox):
    school.enrol(["a@example.com"])
    school.end_run("failed")
    with pytest.raises(UserError, match="the last run failed"):
        school.send()
    school.run([{"contact_email": "a@example.com"}], MONDAY - timedelta(1))
    with pytest.raises(UserError, match="look back"):
        school.send()
    school.enrol(["a@example.com"])
    with pytest.raises(UserError, match="sessions log is stale"):
        school.send(EVENING + timedelta(2))
    shutil.rmtree(school.data)
    with pytest.raises(UserError, match="no folder"):
        school.send()
    assert not mailbox.received


def test_send_asks_a_database_for_the_newest_answer(school, mailbox, postgres):
    postgres.run(
        "create table learners (learner_id text, signed_up_at date, contact_email text, contact_allowed boolean)",
        "insert into learners values ('0', '2025-01-01', 'a@example.com', true)",
    )
    school.home.remember(postgres.url)
    school.run([{"contact_email": "a@example.com"}])
    for answer, outcome in [("false", "withdrawn"), ("true", "sent")]:
        postgres.run(f"update learners set contact_allowed = {answer}")
        assert school.send() == {outcome: 1}


def test_an_unsubscribe_finds_a_learner_whose_id_is_an_address_in_any_case(school):
    school.write("learners.csv", HEADER, ANN, BOB.replace("bob", "Bob@Example.com"))
    school.write("messages.csv", LOG, "BOB@example.com,2025-01-05,,2025-01-06")
    assert anns_fate(school) == "unsubscribed"
