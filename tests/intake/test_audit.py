"""Night after night of input, without the steps that follow it."""

from datetime import date, timedelta

import polars as pl
import pytest

from learnloop.defs.reading import read_input
from learnloop.home import Home
from learnloop.home.baseline import keep_baseline
from learnloop.home.runs import read_runs
from learnloop.intake.audit.losses import find_loss
from learnloop.intake.audit.review import InputRefused
from learnloop.intake.audit.stalls import find_stall
from learnloop.util.errors import UserError
from tests.support.nights import TONIGHT, export, school, stalled
from tests.support.toys import files_with

DAY = timedelta(1)
STARTED = pl.col("started_at")


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def night(home, tmp_path):
    def run(tables, as_of=None, accept=False, overrides=(), folder="data"):
        home.remember(export(tables, tmp_path / folder))
        reading = read_input(home, home.settings(overrides), as_of, accept)
        if not read_runs(home).is_look_back:
            keep_baseline(home)
        return reading

    return run


def changed(name, change):
    return lambda tables: tables | {name: change(tables[name])}


def with_a_stray_session(tables):
    stray = pl.DataFrame({"learner_id": ["pupil-0001"], "started_at": [TONIGHT - DAY]})
    return tables | {"sessions": pl.concat([tables["sessions"], stray])}


ACCIDENTS = {
    "payments cut off": (
        changed("contracts", lambda rows: rows.head(400)),
        r"contracts has lost \d+ of the \d+ rows .* \(contracts.csv has 400 rows where it had \d+\)",
    ),
    "contracts stalled": (
        lambda tables: stalled(tables, 25, "contracts"),
        "contracts has stalled, with no rows in the 25 days from 2025-02-13",
    ),
    "the oldest month rotated away": (
        changed("sessions", lambda rows: rows.filter(date(2025, 1, 1) <= STARTED)),
        r"sessions has lost .* dated 2024-12-01 to 2024-12-31 \(sessions/2024-12.csv is gone\)",
    ),
    "one day missing, under 2% of the rows": (
        changed("sessions", lambda rows: rows.filter(date(2024, 12, 20) != STARTED)),
        "sessions has lost 28 of .* dated 2024-12-20 ",
    ),
    "contracts missing": (
        lambda tables: {name: rows for name, rows in tables.items() if name != "contracts"},
        r"contracts has lost (\d+) of the \1 rows .*contracts.csv is gone",
    ),
    "sessions stalled, with a stray row": (
        lambda tables: with_a_stray_session(stalled(tables, 12, "sessions")),
        "sessions has stalled, with 1 row in the 12 days from 2025-02-26",
    ),
    "everything stalled, with a stray row": (
        lambda tables: with_a_stray_session(stalled(tables, 12, *tables)),
        "sessions has stalled, with 1 row",
    ),
    "sign-ups stalled": (lambda tables: stalled(tables, 10, "learners"), "learners has stalled"),
}


@pytest.mark.parametrize(("accident", "message"), ACCIDENTS.values(), ids=ACCIDENTS)
def test_an_accident_stops_the_run_and_the_next_night_recovers(accident, message, home, night):
    night(school(TONIGHT - 26 * DAY))
    before = {path: path.read_bytes() for path in [*home.raw.iterdir(), *home.outputs.iterdir()]}
    with pytest.raises(InputRefused, match=message):
        night(accident(school()))
    assert {path: path.read_bytes() for path in before} == before
    reading = night(school(TONIGHT + DAY))
    assert (reading.manifest.as_of, reading.accepted) == (TONIGHT + DAY, [])


def test_a_stall_needs_no_earlier_run_and_is_accepted_once_for_all_its_nights(home, night):
    with pytest.raises(InputRefused, match="contracts has stalled"):
        night(stalled(school(), 25, "contracts"), TONIGHT)
    night(stalled(school(), 25, "contracts"), accept=True)
    later = stalled(school(TONIGHT + 5 * DAY), 30, "contracts")
    assert "30 days" in night(later).accepted[0] and read_runs(home).doubts
    with pytest.raises(InputRefused, match="because sessions has stalled"):
        night(stalled(stalled(school(TONIGHT + 9 * DAY), 34, "contracts"), 4, "sessions"), TONIGHT + 9 * DAY)


def test_accepting_a_loss_does_not_accept_the_next(night):
    night(school())
    shorter = changed("sessions", lambda rows: rows.filter(date(2025, 1, 1) <= STARTED))(school())
    assert "has lost" in night(shorter, accept=True).accepted[0]
    assert night(shorter).accepted == []
    shortest = changed("sessions", lambda rows: rows.filter(date(2025, 2, 1) <= STARTED))(school())
    with pytest.raises(InputRefused):
        night(shortest)
    night(shortest, overrides=["operations.unaudited_tables=['sessions']"])


def test_erasures_corrections_and_a_quiet_season_are_no_accident(night):
    tables = school()
    night(tables | {"sessions": pl.concat([tables["sessions"]] * 2)})
    # The doubled rows are mended, three are dropped, a month's are dated a day earlier, and the folder is another.
    earlier = pl.when(STARTED.dt.month() == 1).then(STARTED - DAY).otherwise(STARTED)
    night(tables | {"sessions": tables["sessions"].slice(3).with_columns(started_at=earlier)}, folder="corrected")

    erased = tables["learners"].select("learner_id").head(80)
    night({name: rows.join(erased, "learner_id", "anti") for name, rows in tables.items()} | {"erasures": erased})

    holiday = school(TONIGHT + 21 * DAY)
    holiday["sessions"] = holiday["sessions"].filter((STARTED < TONIGHT) | (pl.int_range(pl.len()) % 40 == 0))
    assert night(holiday).accepted == []


def test_learners_who_turn_out_to_be_staff_are_no_loss(night):
    tables = school()
    night(tables)
    reading = night(tables | {"learners": tables["learners"].with_columns(is_staff=pl.int_range(pl.len()) < 40)})
    assert reading.manifest.rows["sessions"] == len(tables["sessions"]) - 40 * 30


def test_old_files_run_as_of_any_day(night):
    assert night(school(), TONIGHT + 40 * DAY).accepted == []
    night(school(), TONIGHT + 40 * DAY)
    night(school(), TONIGHT - 40 * DAY)


def test_a_look_back_may_have_the_files_of_its_day_and_lowers_no_guard(home, night):
    night(school())
    night(school(TONIGHT - 30 * DAY), TONIGHT - 30 * DAY)
    assert read_runs(home).is_look_back
    with pytest.raises(InputRefused, match="has lost"):
        night(school(TONIGHT - 20 * DAY))
    night(school(TONIGHT - 20 * DAY), accept=True)
    assert (read_runs(home).is_look_back, read_runs(home).newest_as_of) == (False, TONIGHT - 20 * DAY)


def test_input_that_has_no_such_day_leaves_the_last_in_place(home, night):
    night(school())
    before = {path: path.read_bytes() for path in [*home.raw.iterdir(), *home.outputs.iterdir()]}
    with pytest.raises(UserError, match="no contract, session or launch before 2020-01-01"):
        night(school(TONIGHT + DAY), date(2020, 1, 1))
    assert {path: path.read_bytes() for path in before} == before
    assert pl.read_parquet(home.outputs / "intake_files.parquet")["as_of"].unique().to_list() == [TONIGHT]


def test_an_erasure_goes_through_a_stopped_run(home, night):
    night(school())
    erasures = pl.DataFrame({"learner_id": ["pupil-0007"]})
    with pytest.raises(InputRefused):
        night(ACCIDENTS["payments cut off"][0](school()) | {"erasures": erasures})
    assert files_with("pupil-0007", home.root) == []
    assert len(pl.read_parquet(home.raw / "contracts.parquet")) == len(school()["contracts"]) - 3
    assert night(school()).manifest.rows["learners"] == len(school()["learners"]) - 1


def days_with(rows, first=date(2023, 6, 1)):
    days = (first + timedelta(number) for number in range((TONIGHT - first).days))
    return {day: rows(day) for day in days if rows(day)}


@pytest.mark.parametrize(
    ("rows", "silent_days", "is_stall"),
    [
        (lambda day: 100, 2, False),
        (lambda day: 100, 3, True),
        # Monday morning, after a long weekend from Thursday night.
        (lambda day: 100 * (day.weekday() < 5), 3, False),
        (lambda day: 100 * (day.weekday() < 5), 5, True),
        # Billed on the tenth of each month, which is today.
        (lambda day: 500 * (day.day == 10), 1, False),
        (lambda day: 500 * (day.day == 3), 10, True),
        (lambda day: int(day.day % 3 == 0), 30, False),
        # The same fortnight was a holiday last year.
        (lambda day: 100 * (not date(2024, 2, 22) <= day < date(2024, 3, 7)), 14, False),
        (lambda day: 100 * (not date(2024, 2, 22) <= day < date(2024, 3, 7)), 25, True),
    ],
)
def test_a_silence_is_judged_by_the_tables_own_rhythm(rows, silent_days, is_stall):
    seen = {day: count for day, count in days_with(rows).items() if day < TONIGHT - timedelta(silent_days)}
    assert bool(find_stall(seen, TONIGHT, 3)) == is_stall


def test_new_days_do_not_hide_the_loss_of_the_oldest():
    before = days_with(lambda day: 30)
    after = {day + DAY: rows for day, rows in before.items()}
    assert find_loss(before, after, TONIGHT + DAY, 0.02).days == [date(2023, 6, 1)]
