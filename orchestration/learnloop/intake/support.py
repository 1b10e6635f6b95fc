"""Which models the raw tables can support. A fit may still find too few cases, and then says so."""

from datetime import date, datetime
from pathlib import Path

from learnloop.database import connect, parquet
from learnloop.intake.schema import LOGS, TABLES
from learnloop.intake.snapshot import Snapshot


def supported_models(raw: Path, snapshot: Snapshot) -> dict[str, str | None]:
    """For each model, None or what it lacks."""
    with connect(raw) as db:
        activity = parquet(raw / "sessions.parquet", raw / "launches.parquet")
        has_clock = bool(db.execute(f"from {activity} where has_time limit 1").fetchall())
    columns = set(snapshot.supplied_columns)
    contracts = "contracts" if not snapshot.rows["contracts"] else None
    active = "sessions or launches" if not snapshot.has_activity else None

    def column(*names: str) -> str | None:
        return " and ".join(name for name in names if name not in columns) or None

    return {
        "retention: curves, ledger and forecast": contracts,
        "retention: subscriber value": contracts or column("contracts.price"),
        "recommend: what to see next": "launches" if not snapshot.rows["launches"] else None,
        "recommend: affinity for folders": column("launches.content_id", "content.folder"),
        "timing: who returns this week": active,
        "timing: when to send": active or (None if has_clock else "clock times, and the logs have only dates"),
        "segments: learner types": active,
        "churn: subscribers at risk": contracts,
        "churn: new learners at risk": active,
        "habits: how habits form": active,
        "outreach: whom to e-mail": column("learners.contact_email", "learners.contact_allowed"),
    }


def log_spans(raw: Path, as_of: date) -> dict[str, tuple[datetime, datetime, int]]:
    """For each log with rows: its first and last times up to the as-of day, in UTC, and how many rows come later."""
    spans = {}
    with connect(raw) as db:
        for name in LOGS:
            time = TABLES[name].happened_at
            past = f"filter ({time} < date '{as_of}' + 1)"
            query = f"select min({time}) {past}, max({time}) {past}, count(*) - count(*) {past}"
            [span] = db.execute(f"{query} from {parquet(raw / f'{name}.parquet')}").fetchall()
            if span[0]:
                spans[name] = span
    return spans
