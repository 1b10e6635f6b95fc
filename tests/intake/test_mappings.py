"""Mappings, the examples, and the commands that draft and check them."""

import re
import subprocess
import sys
import tomllib

import pytest

from learnloop.cli.main import main
from learnloop.intake.load import intake_notes
from learnloop.settings import Settings
from learnloop.settings.loading import list_settings, load_settings
from learnloop.util.errors import UserError
from learnloop.util.shipped import EXAMPLES

STRIPE = """Customer ID,Plan,Interval,Amount,Status,Start Date (UTC),\
Current Period End (UTC),Canceled At (UTC),Ended At (UTC)
cus_1,basic,month,9.99,active,2024-01-31 10:00,2024-06-30 10:00,,
cus_2,basic,month,9.99,canceled,2023-08-23 10:00,2023-11-23 10:00,2023-11-03 08:00,2023-11-23 10:00
cus_3,pro,year,99.00,incomplete_expired,2024-02-01 10:00,2025-02-01 10:00,,2024-02-02 09:00
"""


def example(name):
    return (EXAMPLES / f"{name}.toml").read_text()


def command(site, name):
    return main([name, str(site.data), "--home", str(site.home.root)])


def test_stripe(site):
    site.load({"subscriptions.csv": STRIPE}, 'timezone = "Asia/Tokyo"\n' + example("stripe"))
    assert site.rows("contracts", "learner_id", "billing_months", "ends_at", "cancel_requested_at", "ended_at") == [
        ("cus_1", 1, "2024-06-30 10:00:00", None, None),
        ("cus_2", 1, "2023-11-23 10:00:00", "2023-11-03 08:00:00", "2023-11-23 10:00:00"),
    ]
    assert site.accounts == {"subscriptions.csv": (2, 0, 1, 0)}


@pytest.mark.parametrize(
    ("name", "rows", "contract"),
    [
        ("oulad", [383, 383, 180_982, 211], ("11391-AAA-2013J", "2013-04-25", "2014-06-26")),
        ("ds365", [29_229, 2456, 49_718, 46], ("258800", "2022-01-01", "2023-01-01")),
    ],
)
def test_public_exports(site, datasets, name, rows, contract):
    site.data = datasets / f"{name}_exports"
    site.load(toml=example(name))
    assert [len(site.raw(table)) for table in ("learners", "contracts", "launches", "content")] == rows
    assert contract in site.rows("contracts", "learner_id", "starts_at", "ends_at")
    assert set(site.raw("launches")["learner_id"]) <= set(site.raw("learners")["learner_id"])


def test_sql_reads_values_as_columns_do_and_rejects_what_it_cannot(site):
    toml = """[intake.launches]
    files = "**/day*.CSV"
    [intake.launches.columns]
    learner_id = "Who"
    content_id = "'who'"
    launched_at = "as_date(d) + 1"
    duration_seconds = "60 * as_number(m)"
    """
    site.load({"a/b/day1.csv": "who;d;m\nx;03/04/24;1,5\ny;03/14/24;long\nz;then;1\n", "a/other.csv": ""}, toml)
    assert site.rows("launches", "content_id", "launched_at", "duration_seconds") == [("who", "2024-03-05", 90)]
    assert site.rejected == [(3, "duration_seconds is not a number"), (4, "launched_at is not a date or time")]


def test_a_query_joins_inputs_whose_rows_are_accounted_for(site):
    toml = """[intake.sessions]
    inputs = { visits = "visits", people = "people.csv" }
    query = "select learner_id, as_time(started) as started_at, words from visits join people using (login)"
    """
    visits = "Login,Started,Words\nann,13/01/2024,5\n"
    files = {"visits/1.csv": visits, "visits/2.csv": visits + "ann,02/01/2024,7\nann,1,2,3\nann,soon,1\n"}
    site.load(files | {"people.csv": "login,learner_id\nann,1\n"}, toml)
    assert site.rows("sessions", "started_at", "measure_words") == [("2024-01-02", 7), ("2024-01-13", 5)]
    assert site.accounts == {
        "visits/1.csv": (0, 1, 0, 0),
        "visits/2.csv": (3, 0, 0, 1),
        "people.csv": (1, 0, 0, 0),
        "the query": (2, 0, 0, 1),
    }


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('columns.score = "nots"', r"columns.score fails: .*nots.* not found.*note"),
        ('columns.score = "note * 2"', "columns are text until as_number"),
        ('columns.score = "note::integer"', r"fails on sessions.csv: Could not convert string a value"),
        ('filter = "note = "', "intake.sessions.filter fails"),
        ('query = "from nowhere"', "nowhere does not exist"),
        ('files = "logs/*.csv"', r"matches logs/\*.csv"),
        ('columns.startet_at = "x"', "the nearest is started_at"),
        ('filtre = "x"', r"no setting intake.sessions.filtre; the nearest is intake.sessions.filter\."),
        ("grace_days = 7", r"the nearest is features.grace_days\."),
        ('timezone = "europe/madird"', "such as Europe/Madrid"),
    ],
)
def test_a_wrong_setting_is_explained(site, setting, message):
    with pytest.raises(UserError, match=message):
        site.load({"sessions.csv": "learner_id,started_at,note\na,2024-01-01,Ann\n"}, f"[intake.sessions]\n{setting}")


def test_an_override_needs_no_quotes(tmp_path):
    settings = load_settings(tmp_path / "none", ["timezone=Europe/Madrid", "features.grace_days=7"])
    assert (settings.timezone, settings.features.grace_days) == ("Europe/Madrid", 7)


def test_init_maps_other_names_and_keeps_an_existing_file(site, capsys):
    views = "User ID,Video ID,Viewed At,Minutes Watched\n1,9,2024-01-0{} 10:00,2\n"
    files = {f"views_2024-01-0{day}.csv": views.format(day) for day in (1, 2)}
    site.draft(files | {"users.csv": "id,Registered,Name\n1,2023-12-01,Ann\n", "notes.csv": "a,b\n"})
    assert site.rows("launches", "learner_id", "content_id", "duration_seconds") == [("1", "9", 120)] * 2
    assert site.rows("learners", "learner_id", "signed_up_at") == [("1", "2023-12-01")]
    assert command(site, "init") == 1
    assert "exists already" in capsys.readouterr().err


VIEWS = "User ID,Video ID,Viewed At\n{},9,2024-01-01 10:00\n"


@pytest.mark.parametrize(
    "names",
    [
        ["Maths autumn.csv", "Art (final).csv", "old/Physics.csv", "report 1.csv"],
        ["launches.csv", "launches (copy).csv", "views.tsv"],
    ],
)
def test_init_maps_every_file_that_has_the_same_header(site, names):
    files = {name: VIEWS.format(number) for number, name in enumerate(names)}
    site.draft(files | {"report 2.csv": "total,average\n1,2\n"})
    assert site.accounts.keys() == files.keys() and len(site.raw("launches")) == len(names)


def test_init_never_takes_another_list_of_ids_for_erasures(site):
    site.draft({"views.csv": VIEWS.format(1), "erasures.csv": "learner_id\n2\n", "vips.csv": "learner_id\n1\n"})
    assert site.rows("launches", "learner_id") == ["1"]


def test_a_table_that_goes_unread_is_a_finding(site, capsys):
    site.draft({"views 2024.csv": VIEWS.format(1), "README.md": "Hello"})
    assert command(site, "check") == 0
    site.load({"more/Art.csv": VIEWS.format(2), "old.xls": "x"})
    assert intake_notes(site.home)[0].startswith("No table reads more/Art.csv, old.xls.")
    assert command(site, "check") == 1
    assert "No table reads more/Art.csv, old.xls." in capsys.readouterr().err
    ignoring = ["--set", 'intake.ignore=["more", "*.xls"]']
    assert main(["check", str(site.data), "--home", str(site.home.root), *ignoring]) == 0


def test_the_draft_shows_every_setting_with_its_help_and_true_default(site):
    site.draft({"sessions.csv": "learner_id,started_at\n"})
    text = site.home.default_config.read_text()
    for name, _, help_text in list_settings():
        assert help_text and f"# {name.rpartition('.')[2]} = " in text
    general = re.sub(r"(?s)\[intake\.sessions\].*?(?=\[features\])", "", text)
    assert Settings(**tomllib.loads(re.sub(r"(?m)^# (\w+ = [^(])", r"\1", general))) == Settings()


def test_check_explains_keeps_nothing_and_starts_light(site):
    site.write({"sessions.csv": "learner_id;started_at;IP\na;13/01/2024;x\nb;soon;x\n", "notes.csv": ""})
    script = (
        "import sys, learnloop.cli.main as c; c.main(sys.argv[1:]);print({'dagster', 'dbt', 'mlflow'} & {*sys.modules})"
    )
    arguments = [sys.executable, "-c", script, "check", site.data, "--home", site.home.root]
    shown = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    for part in [
        "semicolons and the header in row 1, day-first dates",
        "2 read = 1 loaded + 0 duplicate + 0 filtered + 1 rejected",
        "started_at is not a date or time, first in line 3: 'soon'",
        "not kept: IP",
        "Not read: notes.csv",
        "as of 2024-01-14",
        "yes  habits",
        "no   churn: subscribers at risk (it needs contracts)",
        "set()",
    ]:
        assert part in shown
    assert not [path for path in site.home.root.rglob("*") if path.is_file()]


def test_check_reports_every_table_that_would_stop_a_run(site, capsys):
    assert command(site.write({"sessions.csv": "a,b\n", "content.csv": ""}), "check") == 1
    assert len(capsys.readouterr().err.splitlines()) == 2
