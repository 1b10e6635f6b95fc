from datetime import timedelta
from itertools import count

import pytest
from aiosmtpd.smtp import AuthResult

from learnloop.mail.ledger import open_ledger
from learnloop.mail.replies import judge_refusal
from learnloop.util.errors import UserError
from tests.support.mail import EVENING, MONDAY, School, mail_server

SIX = [f"{n}@example.com" for n in range(6)]


def every(period, answer):
    calls = count(1)
    return lambda address: None if next(calls) % period else answer


def test_a_refusal_of_the_sender_stops_the_call_in_the_servers_words_and_the_messages_wait(school, mailbox):
    school.enrol(SIX)
    for command, answer in [
        ("MAIL", "553 5.7.1 Not owned by this user"),
        ("RCPT", "530 5.7.0 Must log in first"),
        ("RCPT", "550 relay denied"),
        ("RCPT", "550 Unrouteable address"),
        ("DATA", "550 5.4.5 Daily sending quota exceeded"),
        ("DATA", "554 No"),
    ]:
        mailbox.answers = {command: every(1, answer)}
        with pytest.raises(UserError, match=f"{answer}. Sent 0; the rest wait"):
            school.send()
    mailbox.answers = {}
    assert school.enrol(SIX)["suppression"].count() == 0
    assert [school.send()["sent"] for _ in range(2)] == [6, 0]
    assert mailbox.quits == 7


@pytest.mark.parametrize(
    ("command", "answer"), [("MAIL", "421 Enough"), ("RCPT", "hang up"), ("DATA", "421 4.4.2 Closing")]
)
def test_a_server_that_hangs_up_is_called_again(school, mailbox, command, answer):
    school.enrol(SIX)
    mailbox.answers = {command: every(3, answer)}
    assert school.send() == {"sent": 6}
    assert mailbox.recipients() == SIX


def test_only_the_message_in_flight_is_given_up(school, mailbox):
    school.enrol(SIX)
    mailbox.answers = {"DATA": every(4, "hang up")}
    with pytest.raises(UserError, match=r"One message may have arrived.*Sent 3"):
        school.send()
    assert school.send() == {"sent": 2}


def test_one_bad_address_holds_up_no_other(school, mailbox):
    school.enrol(SIX)
    answers = {SIX[0]: "550 5.1.1 No such user", SIX[1]: "451 Later", SIX[2]: "552 5.2.2 Over quota"}
    mailbox.answers = {"RCPT": answers.get}
    assert school.send() == {"sent": 3, "deferred": 2, "bounced": 1}
    mailbox.answers = {}
    assert school.send()["sent"] == 2
    assert school.enrol(SIX)["suppression"].to_list() == ["bounced", *["recently_contacted"] * 5]


@pytest.mark.parametrize(
    ("code", "text", "verdict"),
    [
        (550, "5.1.1 <a@b.org>: Recipient address rejected: User unknown in relay recipient table", "bounced"),
        (550, "<sender.quota@b.org>: unknown user", "bounced"),
        (554, "5.7.1 <a@b.org>: Relay access denied", "server"),
        (550, "5.1.0 <a@b.org>: Sender address rejected: User unknown", "server"),
        (454, "Throttling failure: Maximum sending rate exceeded", "server"),
        (450, "4.1.1 User unknown", "deferred"),
        (550, "Administrative prohibition", "unclear"),
    ],
)
def test_whom_a_refusal_is_about(code, text, verdict):
    assert judge_refusal(code, text) == verdict


def test_nothing_goes_early_or_at_night_even_if_the_call_began_by_day(school, mailbox):
    school.enrol(SIX)
    assert school.send(EVENING - timedelta(hours=5)) == school.send(EVENING + timedelta(hours=5)) == {"waiting": 6}
    assert school.send(lambda: EVENING + timedelta(hours=len(mailbox.received))) == {"sent": 2, "waiting": 4}


def test_the_daily_cap_holds_over_calls(school):
    school.enrol(SIX)
    school.configure(daily_cap=4)
    assert [school.send(EVENING + timedelta(days))["sent"] for days in (0, 0, 1)] == [4, 0, 2]


def test_a_server_that_cannot_be_verified_gets_nothing(school):
    school.enrol(SIX)
    school.configure(smtp_ca_file="")
    with pytest.raises(UserError, match="CERTIFICATE_VERIFY_FAILED"):
        school.send()


@pytest.mark.parametrize("excluded", ["LOGIN", "PLAIN"])
def test_a_password_and_an_address_need_not_be_ascii(tmp_path, monkeypatch, excluded):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == "contraseña".encode(), handled=False)

    with mail_server(tmp_path, authenticator=check, auth_required=True, auth_exclude_mechanism=[excluded]) as mailbox:
        school = School(tmp_path, **mailbox.settings, smtp_user="hello")
        school.enrol(["josé@example.com"])
        monkeypatch.setenv("LEARNLOOP_SMTP_PASSWORD", "équivoque")
        with pytest.raises(UserError, match="535"):
            school.send()
        monkeypatch.setenv("LEARNLOOP_SMTP_PASSWORD", "contraseña")
        assert school.send() == {"sent": 1}


@pytest.mark.parametrize("row", ["{id},", "<{id}@example.com>,", "theirs,Fading engagement", "theirs,", ","])
def test_a_message_keeps_its_id_until_a_crm_reports_it_and_then_the_pause_holds(school, row):
    first = school.enrol(["a@example.com"] * 2)["message_id"][0]
    learners = [{"contact_email": "a@example.com"}] * 2
    assert set(school.run(learners, MONDAY + timedelta(1))["message_id"]) == {first}
    school.write("messages.csv", "learner_id,sent_at,message_id,reason", f"0,2025-03-11 17:00,{row.format(id=first)}")
    assert set(school.run(learners, MONDAY + timedelta(15))["suppression"]) == {"recently_contacted"}
    assert school.run(learners, MONDAY + timedelta(16))["message_id"][0] not in (None, first)


def test_an_id_expires_and_other_mail_starts_no_pause(school):
    first = school.enrol(["a@example.com"])["message_id"].item()
    school.write("messages.csv", "learner_id,sent_at,reason", "0,2025-03-11 17:00,newsletter")
    learners = [{"contact_email": "a@example.com"}]
    assert school.run(learners, MONDAY + timedelta(13))["message_id"].item() == first
    assert school.run(learners, MONDAY + timedelta(14))["message_id"].item() not in (None, first)


def test_the_next_plan_does_not_put_off_a_message_whose_evening_is_still_to_come(school):
    learners = [{"contact_email": "a@example.com", "timezone": "Pacific/Honolulu"}]
    times = [school.run(learners, MONDAY + timedelta(days))["send_at"].item().day for days in range(4)]
    assert times == [11, 11, 13, 13]


def test_both_arms_are_recorded_as_qualified_but_not_in_a_look_back(school):
    school.configure(holdout_share=0.5)
    plan = school.enrol(SIX)
    school.run([{"contact_email": address} for address in SIX], MONDAY - timedelta(1))
    with open_ledger(school.home) as ledger:
        qualified = ledger.qualifications()
    assert qualified["learner_id", "arm"].equals(plan["learner_id", "arm"])
    assert set(qualified["arm"]) == {"holdout", "treatment"}
