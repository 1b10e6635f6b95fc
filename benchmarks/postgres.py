"""Reading launches from PostgreSQL against dlt, and publishing recommendations against a bare COPY and index.

python -m benchmarks.postgres [--rows N] [--only read|publish]

It starts a server of its own. Each tool is a whole process, and the server's CPU time is counted with it.
"""

import argparse
import os
import sys
import time
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import ROOT, measure, peer_python

DLT = ["dlt[sql_database,parquet]==1.31.0", "connectorx==0.4.6", "psycopg[binary]"]
LAUNCHES = """
    select 'u' || abs(hashint4(n) % 200000) as learner_id, 'c' || abs(hashint4(-n) % 5000) as content_id,
        timestamptz '2023-01-01 00:00:01Z' + n * (interval '730 days' / {rows}) as launched_at,
        (n % 9000 / 10.0)::float8 as duration_seconds, n % 3 = 0 as completed
    from generate_series({first}, {last}) as n"""
RECOMMENDATIONS = """
    select 'u' || n // 10 as learner_id, (n % 10 + 1)::integer as rank, 'c' || hash(n) % 5000 as content_id,
        random()::real as score, random()::real as popularity, random()::real as content,
        random()::real as collaborative, 'Learners like you chose it' as reason, 'Lesson ' || content_id as title,
        'https://example.org/lessons/' || content_id as url, current_date as as_of
    from range({rows}) as numbers (n) order by 1, 2"""
BARE_TABLE = """create table bare (learner_id text, rank bigint, content_id text, score real, popularity real,
    content real, collaborative real, reason text, title text, url text, as_of date)"""


def read(folder: Path) -> None:
    import pyarrow.parquet as pq

    from learnloop.home import Home
    from learnloop.intake.load import load_raw_tables
    from learnloop.settings import Settings

    home = Home(folder / "home")
    load_raw_tables("env:BENCHMARK_URL", home, Settings())
    print(pq.read_metadata(home.raw / "launches.parquet").num_rows)


def write_lists(folder: Path, rows: int) -> None:
    import duckdb

    duckdb.execute("set enable_progress_bar = false")
    duckdb.sql(RECOMMENDATIONS.format(rows=rows)).write_parquet(str(folder / "recommendations.parquet"))
    duckdb.read_parquet(str(folder / "recommendations.parquet")).write_csv(str(folder / "recommendations.csv"))


def publish(folder: Path) -> None:
    from learnloop.home import Home
    from learnloop.publish.destinations import VARIABLE, update_destinations
    from learnloop.publish.outputs import Output, Release
    from learnloop.settings.connections import ConnectionSettings

    home = Home(folder / "home")
    home.remember(folder)
    os.environ[VARIABLE] = os.environ["BENCHMARK_URL"]
    output = Output("recommendations", folder / "recommendations.parquet", "", ["learner_id", "rank"], {})
    update_destinations(home, ConnectionSettings(), Release(date.today(), [output]))


def copy(folder: Path) -> None:
    """From a CSV file that is ready, into a new table."""
    import psycopg

    with psycopg.connect(os.environ["BENCHMARK_URL"]) as db, (folder / "recommendations.csv").open("rb") as file:
        db.execute(BARE_TABLE)
        with db.cursor().copy("copy bare from stdin (format csv, header)") as stream:
            while block := file.read(1 << 20):
                stream.write(block)
        db.execute("alter table bare add primary key (learner_id, rank)")


def compare(rows: int, only: str | None, folder: Path) -> None:
    import psycopg

    from tests.support.servers import postgres_server

    # Autovacuum would be charged to whichever tool it met.
    with postgres_server("autovacuum=off", "max_wal_size=8GB") as server:
        url = os.environ["BENCHMARK_URL"] = server.url("postgresql", "postgres")

        def sql(*statements: str) -> None:
            with psycopg.connect(url, autocommit=True) as db:
                for statement in statements:
                    db.execute(statement)

        def server_seconds() -> float:
            time.sleep(1)  # A backend is counted once it has ended.
            ticks = Path(f"/proc/{server.process.pid}/stat").read_text().split()[15:17]
            return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

        def show(title: str, command: list, expected: object = "") -> None:
            before, cost = server_seconds(), measure(command)
            assert cost.output.strip() == str(expected), cost.output
            own, theirs = cost.cpu_seconds, server_seconds() - before
            cpu = f"{own + theirs:6.1f} s CPU ({theirs:.1f} in the server)"
            print(f"{title:<34}{cost.wall_seconds:6.1f} s wall {cpu} {cost.peak_gb:5.2f} GB", flush=True)

        def ours(job: str) -> list:
            return [sys.executable, "-m", "benchmarks.postgres", "--one", job, folder]

        if only != "publish":
            sql(f"create unlogged table launches as {LAUNCHES.format(rows=rows, first=1, last=rows)}", "vacuum analyze")
            peer = [peer_python("dlt", DLT), ROOT / "benchmarks/postgres_peer.py"]
            for kind in ("arrow", "arrow_stream"):
                show(f"dlt, connectorx, {kind}", [*peer, folder / kind, kind], rows)
            show("learnloop, first read", ours("read"), rows)
            last = rows + rows // 730
            sql(f"insert into launches {LAUNCHES.format(rows=rows, first=rows + 1, last=last)}")
            show("learnloop, the next day", ours("read"), last)
            sql("drop table launches")
        if only != "read":
            for title in ("learnloop, first publish", "learnloop, the next day"):
                # In a process of its own, since a child's peak memory starts from its parent's.
                measure([*ours("lists"), "--rows", str(rows)])
                show(title, ours("publish"))
                # As a day of readers and autovacuum would leave it.
                sql("vacuum", "checkpoint")
            show("bare COPY and primary key", ours("copy"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--only", choices=["read", "publish"])
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        jobs = {"read": read, "publish": publish, "copy": copy, "lists": partial(write_lists, rows=options.rows)}
        jobs[options.one[0]](Path(options.one[1]))
        return
    with TemporaryDirectory() as folder:
        compare(options.rows, options.only, Path(folder))


if __name__ == "__main__":
    main()
