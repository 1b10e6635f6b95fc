"""A file as people save it gives the same table as a clean one."""

import gzip
import io
import json
from datetime import UTC, date, datetime

import polars as pl
import pytest
import xlsxwriter

from learnloop.intake.formats import text_files, uneven_rows
from learnloop.intake.sources.discovery import File
from learnloop.util.errors import UserError

HEADER = ["learner_id", "content_id", "launched_at", "duration_seconds", "completed", "clicks"]
ROWS = [
    ("007", "Café, au lait", datetime(2024, 3, 1, 9, 15), 1234.5, True, 3.0),
    ("7", "Niño", datetime(2024, 3, 14, 19, 15, 30), 1.234, False, 1.0),
    ("12e3", "x", datetime(2024, 4, 2), None, None, None),
]
CLEAN = """learner_id,content_id,launched_at,duration_seconds,completed,clicks
007,"Café, au lait",2024-03-01 09:15:00,1234.5,true,3
7,Niño,2024-03-14 19:15:30,1.234,false,1
12e3,x,2024-04-02 00:00:00,,,
"""
GERMAN = """Learner ID;Content ID;Launched At;Duration Seconds;Completed;Clicks
007;Café, au lait;01.03.2024 09:15;1.234,5;WAHR;3
7;Niño;14.03.2024 19:15:30;1,234;FALSCH;1
12e3;x;02.04.2024 00:00;;;
"""


def with_times(*times):
    lines = CLEAN.splitlines(keepends=True)
    return lines[0] + "".join(
        line.replace(str(row[2]), new) for line, row, new in zip(lines[1:], ROWS, times, strict=True)
    )


def workbook(**sheets):
    with xlsxwriter.Workbook(saved := io.BytesIO(), {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return saved.getvalue()


FRAME = pl.DataFrame(ROWS, HEADER, orient="row")
SAVED = {
    "clean": ("launches.csv", CLEAN),
    "capitals": ("Launches.CSV", CLEAN),
    "gzip": ("launches.csv.gz", gzip.compress(CLEAN.encode())),
    "tabs": ("launches.tsv", FRAME.write_csv(separator="\t")),
    "unicode text": ("launches.txt", FRAME.write_csv(separator="\t").encode("utf-16")),
    "quoted": ("launches.csv", FRAME.write_csv(quote_style="always")),
    "German Excel": ("launches.csv", GERMAN.replace("\n", "\r\n").encode("cp1252")),
    "separator line": ("launches.csv", "sep=;\n" + GERMAN),
    "BOM": ("launches.csv", CLEAN.encode("utf-8-sig")),
    "old Mac": ("launches.csv", CLEAN.replace("\n", "\r")),
    "decomposed accents": ("launches.csv", CLEAN.replace("é", "e\u0301")),
    "padding": ("launches.csv", CLEAN.replace("Niño", "Niño\0\0").replace("x,", "\u00a0x ,")),
    "title": ("launches.csv", "Launches, March\nExported by: Ann\n\n" + CLEAN),
    "empty rows": ("launches.csv", CLEAN.replace("\n7,", "\n\n  \n,,,,,\n7,") + ",,,,,\n\n"),
    "spaces": ("launches.csv", CLEAN.replace(",", ", ").replace(",  au", ", au")),
    "trailing separators": ("launches.csv", CLEAN.replace("3\n", "3,\n").replace(",1\n", ",1,\n")),
    "saved index": ("launches.csv", FRAME.to_pandas().to_csv()),
    "missing values": ("launches.csv", CLEAN.replace(",,,", ",NaN,NULL,#N/A")),
    "US": ("launches.csv", with_times("3/1/24 9:15 AM", "3/14/24 7:15:30 PM", "4/2/24 12:00 AM")),
    "words": ("launches.csv", with_times("1 Mar 2024 09:15", '"March 14th, 2024, 19:15:30"', "02-Apr-24 0:00")),
    "offsets": (
        "launches.csv",
        with_times("2024-03-01T14:45:00+05:30", "2024-03-14 15:15:30 -0400", "2024-04-02T00:00Z"),
    ),
    "epochs": ("launches.csv", with_times("1709284500", "1710443730000", "1712016000.0")),
    "serials": ("launches.csv", with_times("45352.3854166667", "45365.8024305556", "45384")),
    "Parquet": ("launches.parquet", FRAME),
    "Parquet with a zone": (
        "launches/part-0.parquet",
        FRAME.with_columns(
            pl.col("launched_at")
            .dt.replace_time_zone("UTC")
            .dt.convert_time_zone("Asia/Tokyo")
            .dt.cast_time_unit("ns"),
            pl.col("content_id").cast(pl.Categorical),
            pl.col("duration_seconds").fill_null(float("nan")),
        ),
    ),
    "JSON lines": ("launches.jsonl", "\n\n".join(json.dumps(row, default=str) for row in FRAME.to_dicts())),
    "UTF-16 without a mark": ("launches.csv", CLEAN.encode("utf-16-le")),
    "workbook": ("launches.xlsx", workbook(Notes=[["Read me"]], Data=[["Launches"], [], HEADER, *ROWS])),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(site, way):
    launches = site.load([SAVED[way]]).raw("launches")
    assert launches.columns == [*HEADER[:-1], "has_time", "measure_clicks"]
    assert launches.drop("has_time").rows() == ROWS
    assert launches["has_time"].all()
    assert site.accounts == {SAVED[way][0]: (3, 0, 0, 0)}


@pytest.mark.parametrize("separator", ",;\t|")
def test_other_separators_inside_values_do_not_mislead(site, separator):
    frame = pl.DataFrame({"learner_id": [f"auth0|{n}" for n in range(30)], "started_at": "Mar 1, 2024, 12:39"})
    site.load({"sessions.csv": frame.write_csv(separator=separator), "erasures.csv": frame[:9, :1].write_csv()})
    assert site.accounts["sessions.csv"] == (21, 0, 9, 0)


@pytest.mark.parametrize("most_held", [5000, 0])
def test_late_values_and_lines_are_right_across_blocks(site, monkeypatch, most_held):
    monkeypatch.setattr(uneven_rows, "MOST_HELD", most_held)
    monkeypatch.setattr(text_files, "BLOCK_BYTES", 4096)
    rows = [f"{number},2024-01-01,x" for number in range(6000)]
    rows[10] = '10,2024-01-01,"two\nlines"'
    rows[2000], rows[4000], rows[5000], rows[5999] = (
        "a,b,c,d",
        "short,2024-01-01",
        "bad,never mind,x",
        "José,2024-01-01,x",
    )
    site.load({"sessions.csv": "\n".join(["learner_id,started_at,note", *rows]).encode("cp1252")})
    assert site.rejected == [(2003, "it has more fields than the header"), (5003, "started_at is not a date or time")]
    assert {"short", "José"} <= set(site.raw("sessions")["learner_id"])


@pytest.mark.parametrize(
    ("encoding", "title"), [("cp1251", "Сложение дробей"), ("cp1250", "Działania na ułamkach"), ("cp932", "分数の練習")]
)
def test_another_encoding_is_read_when_it_is_named(site, encoding, title):
    content = "\n".join(["content_id,title", *(f"{number},{title}" for number in range(20))]).encode(encoding)
    files = {"launches.csv": CLEAN, "content.csv": content}
    site.load(files, f'[intake.content]\nencoding = "{encoding}"')
    assert set(site.raw("content")["title"]) == {title}


WESTERN = ["£9.99", "Fête", "naïve", "Größe", "Lição 2", "“Hi” – there…", "¥500", "Perché è così"]
OTHERS = {
    "cp1251": ["Введение в химию", "Дроби и проценты"],
    "cp1250": ["Działania na ułamkach", "Sčítání zlomků"],
    "cp932": ["分数の練習", "①算数のドリル"],
    "cp949": ["분수 연습"],
    "cp1253": ["Μαθηματικά"],
}


@pytest.mark.parametrize(
    ("encoding", "title"),
    [("cp1252", title) for title in WESTERN] + [(name, title) for name in OTHERS for title in OTHERS[name]],
)
def test_one_title_reveals_the_encoding(tmp_path, encoding, title):
    rows = ["content_id,title", *(f"{number},Lesson {number}" for number in range(50)), f"last,{title}", ""]
    (tmp_path / "content.csv").write_bytes("\n".join(rows).encode(encoding))
    text = text_files.scan_text(File(tmp_path / "content.csv", "content.csv"), None)
    assert text.described == f"{encoding} (a guess, which intake.encoding overrides)"


RECORDS = [{"learner_id": "é", "started_at": "2024-01-01"}, {"learner_id": 7, "started_at": "2024-01-02"}]
PAGES = [json.dumps({"statements": [record], "more": ""}) for record in RECORDS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sessions.json", json.dumps(RECORDS, indent=2).encode("utf-8-sig")),
        ("sessions.json", json.dumps([RECORDS], ensure_ascii=False).encode("utf-16")),
        ("sessions.json", "\n".join(json.dumps(record, indent=1) for record in RECORDS)),
        ("sessions.json", json.dumps({"more": "", "version": 1, "statements": RECORDS})),
        ("sessions.json", json.dumps({"statements": [record | {"pad": "x" * 700_000} for record in RECORDS]})),
        ("sessions.json", f"[{','.join(PAGES)}]"),
        ("sessions.jsonl", "\n".join(PAGES)),
        ("sessions.json.gz", gzip.compress("\n".join(map(json.dumps, RECORDS)).encode())),
    ],
    ids=["array", "nested", "one after another", "page", "long page", "array of pages", "a page a line", "lines"],
)
def test_json_in_any_shape_gives_its_records(site, name, content):
    assert site.load({name: content}).rows("sessions", "learner_id") == ["7", "é"]


def test_float_ids_from_a_frame_with_gaps_are_whole(site):
    site.load(
        {"sessions.parquet": pl.DataFrame({"learner_id": [7.0, float("nan")], "started_at": [date(2024, 1, 1)] * 2})}
    )
    assert site.rows("sessions", "learner_id") == ["7"]
    assert site.rejected == [(2, "learner_id is empty")]


def test_a_broken_json_line_is_one_rejected_row(site):
    site.load({"sessions.jsonl": '{"learner_id": 1, "started_at": "2024-01-01"}\n\n{"learner_id": 2, "sta\n'})
    assert site.rejected == [(3, "it is not a JSON object")]


def test_times_are_in_the_configured_zone_unless_they_say_otherwise(site):
    times = ["2025-04-24 12:00", "2025-04-25", "2025-04-25 12:00:00", "2025-04-25T12:00:00Z"]
    text = "learner_id,started_at\n" + "".join(f"{at},{time}\n" for at, time in enumerate(times))
    aware = pl.DataFrame({"learner_id": ["a"], "signed_up_at": [datetime(2025, 1, 1, 5, tzinfo=UTC)]})
    aware = aware.with_columns(pl.col("signed_up_at").dt.cast_time_unit("ns"))
    site.load({"sessions.csv": text, "learners.parquet": aware}, 'timezone = "Africa/Cairo"')
    # Cairo's clocks went from 00:00 to 01:00 on 25 April.
    assert site.raw("sessions").select(pl.col("started_at").dt.strftime("%d %H"), "has_time").rows() == [
        ("24 10", True),
        ("24 22", False),
        ("25 09", True),
        ("25 12", True),
    ]
    assert site.rows("learners", "signed_up_at") == ["2025-01-01 05:00:00"]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_midnights_are_dates_until_the_log_has_clock_times(site, zone):
    times = ["01 00:00:00", "02 00:00:00", "03 00:00:00", "03 09:30:00", "04 00:00:00"]
    for rows, expected in [(5, [False, False, True, True, True]), (2, [False, False])]:
        text = "learner_id,started_at\n" + "".join(f"a,2024-01-{time}\n" for time in times[:rows])
        assert list(site.load({"sessions.csv": text}, f'timezone = "{zone}"').raw("sessions")["has_time"]) == expected


def sheet_with_a_far_cell():
    with xlsxwriter.Workbook(saved := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "learner_id")
        sheet.write("XFD1048576", 1)
    return saved.getvalue()


TOP = "learner_id,started_at,note\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("sessions.csv", "", "sessions.csv is empty"),
        ("sessions.csv", "learner_id,startd_at\n", r"no column started_at \(the nearest is startd_at\)"),
        ("sessions.csv", "learner_id,started_at,started_at\n", "2 columns called started_at"),
        ("sessions.csv", TOP + 'a,2024-01-01,"oh\n' + "b,2024-01-01,x\n" * 5, "Line 2 .* opens a quote"),
        ("sessions.csv", lambda: TOP + "a,2024-01-01," + "x" * 9_000_000, "more than 1 MB"),
        ("sessions.csv", lambda: TOP + "a,2024-01-01,x\n" * 300 + "x" * 9_000_000, "more than 1 MB"),
        ("sessions.csv", lambda: ",".join(f"c{n}" for n in range(2001)), "2,001 columns"),
        ("sessions.csv", lambda: TOP + "a,2024-01-01,x\n" * 500 + "a,b," + "x" * 3_000_000 + "\n", "more than 1 MB"),
        ("sessions.jsonl", lambda: "{}\n" * 500 + json.dumps({"a": "x" * 3_000_000}), "more than 1 MB"),
        ("sessions.json", lambda: json.dumps([{"a": "x" * 3_000_000}]), "more than 1 MB"),
        ("sessions.json.gz", lambda: gzip.compress(b'{"a": "' + b"x" * 40_000_000, 1), "more than 32 MB"),
        ("sessions.json", '[{"learner_id": 1}, {"lea', "damaged or cut short"),
        ("sessions.csv", lambda: TOP + ("a,2024-01-01" + "," * 100_000 + "\n") * 3, "100,002 columns"),
        ("sessions.csv.gz", lambda: gzip.compress(TOP.encode() + b"a\n" * 2_000_000), "100,000 rows with one field"),
        ("sessions.csv", lambda: TOP.strip() + ",x" * 1900 + "\n" * 900_000, "nearly empty lines"),
        ("sessions/" + "a/" * 8 + "x.csv", TOP, "more than 8 folders deep"),
        ("sessions.xlsx", sheet_with_a_far_cell, "more than 50,000,000 cells"),
        ("sessions.xlsx", lambda: workbook(May=[HEADER], June=[HEADER]), "intake.sessions.sheet"),
        ("sessions.xlsx", "not a workbook", "cannot be read"),
        ("sessions.parquet", "PAR1", "cannot be read"),
        ("sessions.csv.gz", lambda: gzip.compress(TOP.encode() * 99)[:-20], "cannot be read"),
        ("sessions.jsonl", '[{"learner_id": 1},\n{"learner_id": 2}]', "not JSON lines"),
        ("sessions.xls", "", "not in a format"),
        ("visits.csv", TOP, "no file or folder called contracts, sessions or launches"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(site, name, content, message):
    with pytest.raises(UserError, match=message):
        site.load({name: content() if callable(content) else content})
