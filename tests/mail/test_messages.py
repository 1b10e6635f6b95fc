import email
import email.policy
from datetime import date, timedelta

import polars as pl
import pytest

from learnloop.mail.compose import Composer, planned_messages
from learnloop.mail.consent import NO_MESSAGES
from learnloop.mail.outbox import write_outbox
from learnloop.util.errors import UserError
from learnloop_ml.outreach.triggers import REASONS
from tests.support.mail import MONDAY, School
from tests.support.outreach import CONTRACTS

TRIAL = {"contract_state": "trial", "trial_ends_on": MONDAY + timedelta(2)}


@pytest.fixture
def school(tmp_path):
    return School(tmp_path)


def planned(school, *learners):
    return school.plan(learners, MONDAY, CONTRACTS.to_frame(), NO_MESSAGES)


def letters(school, *learners):
    composer = Composer(school.home, school.settings.outreach)
    found = map(composer.compose, planned_messages(planned(school, *learners)))
    return sorted(found, key=lambda letter: letter.recipient)


def test_a_message_says_whom_it_is_about(school):
    calm = {"contract_state": "paid", "p_active_7d": 0.9}
    families = {
        "Your trial": [{"age": 30}],
        "The trial for your child": [{"age": 6}, calm | {"age": 35}],
        "The trial for your younger child": [{"age": 6}, calm | {"age": 9}],
        "The trial for your second-eldest child": [{"age": 6}, calm | {"age": 9}, calm | {"age": 4}],
        "The trial for both your children": [{"age": 6}, {"age": 6}],
        "The trial for your child in Maths": [{"age": 6, "program": "Maths"}, calm | {"age": 6}],
        "The trial for one of your children": [{"age": 6}, calm | {"age": 6}],
        "The trial for Ann and Bob": [{"age": 6, "display_name": "Ann"}, {"display_name": "Bob"}],
        "The trial for the learner who joined on 3 March 2025": [{"signed_up_on": date(2025, 3, 3)}, calm],
    }
    learners = [
        TRIAL | learner | {"contact_email": f"{number}@example.com", "learner_id": f"{number}-{place}"}
        for number, family in enumerate(families.values())
        for place, learner in enumerate(family)
    ]
    subjects = [letter.subject for letter in letters(school, *learners)]
    assert subjects == [f"{start} ends on Tuesday 11 March" for start in families]


def test_a_trial_message_has_its_last_day_a_way_to_subscribe_reasons_and_a_postal_address(school):
    school.configure(subscribe_url="https://example.com/plans", postal_address="1 High Street\nLeeds")
    [letter] = letters(school, TRIAL | {"items": [{"title": "Sums"}]})
    for body in (letter.text, letter.html):
        assert "Tuesday 11 March 2025 is the last day" in body
        assert body.count("https://example.com/plans") == 1
        assert all(text in body for text in ("Popular with other", "Same topics", "Similar learners", "Leeds"))


def test_a_title_stays_short_text_and_only_web_addresses_become_links(school):
    title = "<b>x</b>\r\n\x07\u202e" + "long " * 500
    item = {"title": title, "url": "javascript:alert(1)", "reason": f"Comes after “{title}”, which you opened"}
    [letter] = letters(school, {"items": [item]})
    assert "&lt;b&gt;x&lt;/b&gt; long" in letter.html and "<b>" not in letter.html and "javascript" not in letter.html
    assert "* <b>x</b> long" in letter.text and "…”, which you opened" in letter.text
    assert not set(letter.text + letter.html) & set("\r\x07\u202e") and len(letter.text) < 700


@pytest.mark.parametrize("name", ["Example School, Inc.", "Escuela Niños, S.L.", '"Example School, Inc."'])
def test_headers_survive_the_wire_and_lines_keep_to_their_lengths(school, name):
    url = "https://example.com/" + "long/" * 30 + "?address={recipient}"
    school.configure(sender=f"{name} <hello@example.com>", unsubscribe_url=url)
    [letter] = letters(school, TRIAL | {"age": 6, "display_name": "Ñ" * 50, "items": [{"title": "é" * 200}]})
    wire = letter.as_bytes()
    message = email.message_from_bytes(wire, policy=email.policy.default)
    [sender] = message["From"].addresses
    assert (sender.display_name, sender.addr_spec) == (name.strip('"'), "hello@example.com")
    assert message["Subject"] == letter.subject
    assert message["List-Unsubscribe"].startswith(f"<{url.format(recipient='parent%40example.com')}&token=")
    assert wire.isascii()
    assert [line[:17] for line in wire.split(b"\r\n") if len(line) > 78] == [b"List-Unsubscribe:"]


def test_a_team_replaces_one_template_and_hears_of_its_mistakes(school):
    (folder := school.home.root / "wording").mkdir()
    school.configure(templates="wording")
    (folder / "message.txt").write_text("Último día: {{ learners[0].last_day.day }}")
    assert letters(school, TRIAL)[0].text == "Último día: 11"
    for mistake, words in [("{{ lerners }}", "'lerners' is undefined"), ("\n{% if %}", "Line 2 of the template")]:
        (folder / "message.txt").write_text(mistake)
        with pytest.raises(UserError, match=words):
            letters(school, TRIAL)


def test_previews_cover_every_reason_and_nothing_has_a_made_up_sender_or_a_formula(school):
    school.configure(sender="")
    learners = [TRIAL | {"contact_email": f"={n}@example.com"} for n in range(25)]
    write_outbox(school.home, planned(school, *learners, {"price": 0.01}), MONDAY, school.settings.outreach)
    files = {path.name: path.read_text() for path in school.home.outbox.iterdir()}
    subjects = {text.splitlines()[1] for name, text in files.items() if name.endswith(".txt")}
    assert len(subjects) == len(REASONS) and all(line.startswith("Subject: ") for line in subjects)
    assert {name for name in files if name.startswith("sample") and name.endswith(".html")} == {
        "sample_renewal_at_risk.html",
        "sample_new_learner_at_risk.html",
    }
    assert not any("sender@" in text or "mailto:" in text for text in files.values())
    assert pl.read_csv(school.home.outbox / "messages.csv")["recipient"].str.starts_with("'=").sum() == 25
