"""A small school with a steady rhythm, the accidents of its export, and a webhook that takes alerts."""

import json
import re
import shutil
import threading
from contextlib import contextmanager
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl

FIRST_DAY, TONIGHT = date(2024, 12, 1), date(2025, 3, 10)
DAYS = {"learners": "signed_up_at", "contracts": "starts_at", "sessions": "started_at"}
NOTICE = re.compile(r'<aside id="notice".*?</aside>')


def school(end=TONIGHT, first_day=FIRST_DAY):
    """Four learners sign up each day. Each pays for three months, and has a session every third day of them."""
    learners = [
        (f"pupil-{4 * number + seat:04}", first_day + timedelta(number))
        for number in range((end - first_day).days)
        for seat in range(4)
    ]
    contracts = [
        (learner, "monthly", day + timedelta(30 * term), day + timedelta(30 * term + 30), 10.0)
        for learner, day in learners
        for term in range(3)
    ]
    sessions = [(learner, day + timedelta(later)) for learner, day in learners for later in range(0, 90, 3)]
    tables = {
        "learners": pl.DataFrame(learners, ["learner_id", "signed_up_at"], orient="row"),
        "contracts": pl.DataFrame(contracts, ["learner_id", "plan", "starts_at", "ends_at", "price"], orient="row"),
        "sessions": pl.DataFrame(sessions, ["learner_id", "started_at"], orient="row"),
    }
    return {name: rows.filter(pl.col(DAYS[name]) < end) for name, rows in tables.items()}


def stalled(tables, days, *names):
    end = max(rows[DAYS[name]].max() for name, rows in tables.items()) + timedelta(1)
    return tables | {name: tables[name].filter(pl.col(DAYS[name]) < end - timedelta(days)) for name in names}


def export(tables, folder):
    """A CSV for each table, and one for each month of sessions."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "sessions").mkdir(parents=True)
    for name, rows in tables.items():
        if name == "sessions":
            for (month,), part in rows.group_by(pl.col("started_at").dt.strftime("%Y-%m")):
                part.write_csv(folder / name / f"{month}.csv")
        else:
            rows.write_csv(folder / f"{name}.csv")
    return folder


@contextmanager
def webhook():
    """Gives a server with the `address` for Apprise and the `alerts` that it took. It answers with its `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.alerts.append(alert)
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.alerts, server.status = [], 200
        server.address = f"json://127.0.0.1:{server.server_port}/token-4711"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def notice(home):
    return "".join(NOTICE.findall(home.report.read_text()))


def without_notice(home):
    return NOTICE.sub("", home.report.read_text())
