"""Single values: their spellings, their ambiguities, and the rules that reject them."""

import math
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learnloop.intake.values.value_parser import BAD_TIME, ValueParser, Vote
from learnloop.util.errors import UserError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
moments = st.datetimes(datetime(1990, 1, 1), datetime(2049, 12, 31)).map(lambda moment: moment.replace(microsecond=0))
DAYS = {
    "dmy": ["%d/%m/%Y", "%-d/%-m/%y", "%d.%m.%Y", "%d-%m-%Y", "%d %b %Y", "%d-%b-%y", "%A, %-d %B %Y", "%Y-%m-%d"],
    "mdy": ["%m/%d/%Y", "%-m/%-d/%y", "%b %-d, %Y", "%a %b %d %Y", "%Y/%-m/%-d"],
    "ymd": ["%y/%m/%d", "%y-%m-%d", "%Y.%m.%d", "%Y年%m月%d日"],
}
CLOCKS = [" %H:%M:%S", "T%H:%M:%S", ", %-H:%M:%S", " %-I:%M:%S %p", " at %I:%M:%S%p", " %H:%M:%S.000"]


def value_parser(order=None, mark=None):
    return ValueParser(Vote(order, "dmy"), Vote(mark, "."))


@seeded
@given(moments, st.sampled_from([(order, day) for order in DAYS for day in DAYS[order]]), st.sampled_from(CLOCKS))
def test_a_written_time_reads_back(moment, spelling, clock):
    order, day = spelling
    assert datetime.fromisoformat(value_parser(order).time(moment.strftime(day + clock))) == moment
    assert value_parser(order).time(moment.strftime(day)) == str(moment.date())


@seeded
@given(
    moments,
    st.integers(-48, 56),
    st.sampled_from(["%FT%T%z", "%a, %d %b %Y %T %z", "%d/%b/%Y:%T %z", "%Y%m%dT%H%M%S%z"]),
)
def test_offsets_and_epochs_keep_the_instant(moment, quarters, spelling):
    instant = moment.replace(tzinfo=UTC)
    texts = [str(int(instant.timestamp()) * scale) for scale in (1, 10**3, 10**6, 10**9)]
    for text in [instant.astimezone(timezone(timedelta(minutes=15 * quarters))).strftime(spelling), *texts]:
        assert datetime.fromisoformat(value_parser().time(text)) == instant


@seeded
@given(moments, st.sampled_from(["%d/%m/%Y", "%m/%d/%Y"]))
def test_a_date_is_right_or_in_doubt(moment, spelling):
    reader = value_parser()
    assert reader.time(moment.strftime(spelling)) == str(moment.date()) or reader.order.doubt
    assert bool(reader.order.doubt) == (moment.day <= 12 and moment.day != moment.month)


@seeded
@given(
    st.integers(-(10**12), 10**12), st.integers(0, 4), st.sampled_from([".", ".,", ". ", ".'", ",", ",.", ",\u202f"])
)
def test_a_written_number_reads_back(digits, decimals, marks):
    number = digits / 10**decimals
    text = f"{number:,.{decimals}f}".translate({ord("."): marks[0], ord(","): marks[1:]})
    assert value_parser(mark=marks[0]).number(text) == number
    assert (reader := value_parser()).number(text) == number or reader.mark.doubt


@seeded
@given(st.text("0123456789 .,:/-+'eTZPamp$%²٣", max_size=24) | st.text(max_size=12))
def test_no_text_breaks_a_reader(text):
    reader = value_parser()
    assert (time := reader.time(text)) in (None, BAD_TIME) or time[4] == "-"
    assert all(value is None or not math.isnan(value) for value in (reader.number(text), reader.seconds(text)))


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("number", "$1,299.00", 1299),
        ("number", "9,99 €", 9.99),
        ("number", "($20.50)", -20.5),
        ("number", "20.50-", -20.5),
        ("number", "85%", 0.85),
        ("number", "12,34,567", 1234567),
        ("number", "１２", 12),
        ("number", "12 min", math.inf),
        ("seconds", "12 min", 720),
        ("seconds", "PT1H2M3.5S", 3723.5),
        ("seconds", "P1DT1S", 86401),
        ("seconds", "P1W", 7 * 86400),
        ("seconds", "P0Y1M2DT0.5H", 32 * 86400 + 1800),
        ("seconds", "P0000-00-00T01:02:03", 3723),
        ("seconds", "01:02:03", 3723),
        ("seconds", "12:30", math.inf),
        ("time", "31/02/2024", BAD_TIME),
        ("time", "2024-01-01 13:00 PM", BAD_TIME),
        ("time", "2024-01-01 10:00 IST", BAD_TIME),
        ("time", "2024", BAD_TIME),
        ("time", "Fri Mar 01 2024 09:15:00 GMT+0100 (Central European Time)", "2024-03-01 09:15:00+01:00"),
        ("time", "0000-00-00 00:00:00", None),
        ("zone", "america/new york", "America/New_York"),
        ("zone", "UTC+2", "Etc/GMT-2"),
    ],
)
def test_spellings(kind, text, value):
    assert getattr(value_parser(), kind)(text) == value


def sessions(*times, separator=",", score=""):
    return "\n".join(
        separator.join(row) for row in [("learner_id", "started_at", "score"), *(("a", t, score) for t in times)]
    )


def test_ids_and_countries_stay_as_written(site):
    learners = "learner_id,signed_up_at,country\n007,2024-01-01,NO\n7,2024-01-01,NA\n12e3,2024-01-01,\n"
    site.load({"learners.csv": learners, "sessions.csv": sessions("2024-01-01")})
    assert site.rows("learners", "learner_id", "country") == [("007", "NO"), ("12e3", None), ("7", "NA")]


@pytest.mark.parametrize(
    ("times", "order", "first"),
    [
        (["03/11/18", "04/11/18"], "mdy", "2018-03-11"),
        (["03/11/18", "13/11/18", "11/14/18"], "dmy", "2018-11-03"),
        (["24/03/01", "24/03/14"], "ymd", "2024-03-01"),
    ],
)
def test_ambiguous_dates_are_refused_until_a_setting_settles_them(site, times, order, first):
    with pytest.raises(UserError, match=rf"{times[0]} in the column started_at .* intake\.sessions\.date_order"):
        site.load({"sessions.csv": sessions(*times)})
    assert site.load(toml=f'intake.date_order = "{order}"').rows("sessions", "started_at")[0] == first


def test_a_late_value_or_another_day_s_file_settles_the_order(site):
    site.load({"sessions/1.csv": sessions("03/11/18"), "sessions/2.csv": sessions(*["03/12/18"] * 5000, "03/13/18")})
    assert sorted(set(site.rows("sessions", "started_at"))) == ["2018-03-11", "2018-03-12", "2018-03-13"]


@pytest.mark.parametrize(
    ("separator", "score", "mark", "value"), [(";", "1.234", ",", 1234), ("\t", "1,234", ",", 1.234)]
)
def test_ambiguous_numbers_are_refused_until_a_setting_settles_them(site, separator, score, mark, value):
    with pytest.raises(UserError, match=r"column score .* intake\.sessions\.decimal_mark"):
        site.load({"sessions.csv": sessions("2024-01-01", separator=separator, score=score)})
    assert site.load(toml=f'intake.sessions.decimal_mark = "{mark}"').rows("sessions", "score") == [value]


@pytest.mark.parametrize("footer", ["Total", "Total,,12"])
def test_a_total_is_one_rejected_row(site, footer):
    content = f"content_id,title,minutes\n1,One,12\n{footer}\n"
    site.load({"sessions.csv": f"{sessions('2024-01-01')}\n{footer}\n", "content.csv": content})
    assert site.accounts == {"sessions.csv": (1, 0, 0, 1), "content.csv": (1, 0, 0, 1)}
    assert [line for line, _ in site.rejected] == [3, 3]


def test_impossible_values_reject_their_rows(site):
    site.load(
        {
            "learners.csv": "learner_id,signed_up_at,timezone\na,2024-01-01,Mars\n1.23457E+11,2024-01-01,\n",
            "contracts.csv": "learner_id,plan,starts_at,ends_at,billing_months,price\n"
            "a,p,2024-02-01,2024-01-01,,\na,p,2024-02-01,,0,\na,p,2024-02-01,,1.5,\na,p,2024-02-01,,1e9,\n"
            "a,p,1900-01-01,,,\nlifetime,p,2024-02-01,9999-12-31,,\n",
            "sessions.csv": "learner_id,started_at,ended_at,score,completed\n"
            "a,2024-01-02,2024-01-01,,\na,2024-01-02,,inf,\na,2024-01-02,,,maybe\na,2024-02-30,,,\n",
            "launches.csv": "learner_id,content_id,launched_at,duration_seconds\na,c,2024-01-02,-1\n",
        }
    )
    assert [reason for _, reason in site.rejected] == [
        "timezone is not a zone name such as Europe/Madrid",
        "learner_id was rounded by a spreadsheet",
        "ends_at is before starts_at",
        "billing_months is not 1, 2, 3 or so on",
        "billing_months is not 1, 2, 3 or so on",
        "billing_months is not 1, 2, 3 or so on",
        "starts_at is before 1990-01-01",
        "ended_at is before started_at",
        "score is not a number",
        "completed is not true or false",
        "started_at is not a date or time",
        "duration_seconds is negative or more than a year",
    ]
    assert site.rows("contracts", "learner_id", "ends_at") == [("lifetime", None)]


@pytest.mark.parametrize(("good", "bad", "stops"), [(5, 10, False), (5, 11, True), (1089, 11, False), (1088, 11, True)])
def test_a_run_stops_above_both_limits(site, good, bad, stops):
    site.write({"sessions.csv": sessions(*["2024-01-01"] * good, *["soon"] * bad)})
    if stops:
        with pytest.raises(UserError, match=f"started_at is not a date or time, as in line {good + 2} of sessions.csv"):
            site.load()
    else:
        assert site.load().accounts == {"sessions.csv": (good, 0, 0, bad)}


def test_identifiers_are_not_measures(site):
    header = "learner_id,started_at,Session ID,userid,Unnamed: 0,n,phone,zip_like,browser,Words Read,paid,late\n"
    rows = [f"a,2024-01-01,{n % 3},4,{n},{n + 1},5550100,0123,Edge,{n % 5},2,{n // 25 or ''}\n" for n in range(30)]
    site.load({"sessions.csv": header + "".join(rows).replace("Edge,3", "Edge,lots", 1)})
    measures = [name for name in site.raw("sessions").columns if name.startswith("measure_")]
    assert measures == ["measure_late", "measure_paid", "measure_words_read"]
    assert "1 of the values of Words Read" in site.output("intake_files")["notes"][0]


def test_only_named_learner_columns_are_kept(site):
    learners = "learner_id,signed_up_at,Full Name,Credits,School\na,2024-01-01,Ann Lee,60,North\nb,Bo Chan,x,1,y\n"
    files = {"learners.csv": learners, "sessions.csv": "learner_id,started_at,ip\na,2024-01-01,10.1.2.3\n"}
    site.load(files, 'intake.learner_attributes = ["credits", "school"]')
    assert site.rows("learners", "attribute_credits", "attribute_school") == [(60, "North")]
    assert site.holds("North")
    assert not any(map(site.holds, ["Ann Lee", "Bo Chan", "10.1.2.3"]))


def test_ids_that_a_spreadsheet_changed_in_one_table_are_refused(site):
    learners = "learner_id,signed_up_at\n" + "".join(f"00{n},2024-01-01\n" for n in range(1, 20))
    log = "learner_id,started_at\n" + "".join(f"{n},2024-01-01\n" for n in range(1, 20))
    with pytest.raises(UserError, match="leading zeros"):
        site.load({"learners.csv": learners, "sessions.csv": log})
    with pytest.raises(UserError, match=r"final \.0"):
        site.load({"learners.csv": "learner_id,signed_up_at\n1.0,2024-01-01\n"})
