"""The command line. A command's module is imported only when it runs, which keeps `--help` quick."""

import argparse
import os
import sys
from collections.abc import Sequence
from datetime import date
from importlib import import_module
from pathlib import Path

from learnloop.areas import area_names
from learnloop.remote.address import location
from learnloop.util.errors import UserError
from learnloop.util.start_up import collect_less_garbage
from learnloop.util.terminal import show


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is not a day written as YYYY-MM-DD") from None


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="learnloop", description="A data platform for online learning.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    areas = ["features", *area_names()]

    def command(name: str, summary: str, takes_data: bool = False) -> argparse.ArgumentParser:
        options = commands.add_parser(name, help=summary, description=summary)
        if takes_data:
            options.add_argument("data", type=location, metavar="DATA", help="a folder, a URL, or env:NAME of a URL")
        options.add_argument(
            "--home", type=Path, metavar="DIR", help="all state (default: LEARNLOOP_HOME or .learnloop)"
        )
        options.add_argument(
            "--config", type=Path, metavar="FILE", help="settings (default: learnloop.toml in the home)"
        )
        options.add_argument(
            "--set",
            action="append",
            default=[],
            dest="overrides",
            metavar="NAME=VALUE",
            help="a setting for this call alone, such as features.grace_days=7",
        )
        return options

    demo = command("demo", "simulate a learning business and run everything on it")
    demo.add_argument("--learners", type=int, default=10_000, metavar="N", help="how many to simulate (default: 10000)")

    command("init", "draft the settings and the column mapping for the files in DATA", takes_data=True)
    command("check", "say how each file is read, what is rejected, and which models the data supports", takes_data=True)

    run = command("run", "build the feature tables, train the models and write the outputs", takes_data=True)
    run.add_argument("--as-of", type=day, metavar="DAY", help="know only what happened before this day")
    run.add_argument(
        "--only", action="append", default=[], choices=areas, metavar="AREA", help=f"one of {', '.join(areas)}"
    )
    run.add_argument(
        "--no-retrain",
        action="store_false",
        dest="retrain",
        help="score with the champions, as the daily schedule does, and train only what has none",
    )
    run.add_argument(
        "--accept-input", action="store_true", help="go on though the input has lost rows, or a table has stalled"
    )

    backtest = command("backtest", "repeat a run over past days, in a folder of its own")
    backtest.add_argument("data", type=location, nargs="?", metavar="DATA", help="default: that of the last run")
    backtest.add_argument("--as-of", type=day, action="append", default=[], metavar="DAY", help="a day to run as of")
    backtest.add_argument(
        "--runs", type=count, default=4, metavar="N", help="how many, if no day is named (default: 4)"
    )
    backtest.add_argument("--every", type=count, default=28, metavar="DAYS", help="the days between them (default: 28)")
    backtest.add_argument(
        "--only", action="append", default=[], choices=areas[1:], metavar="AREA", help=", ".join(areas[1:])
    )

    ui = command("ui", "start Dagster, its schedules, MLflow and the pages on loopback")
    cluster = command("cluster", "start Dagster, its schedules and MLflow, with the steps on Celery workers")
    cluster.add_argument("--workers", type=int, default=2, metavar="N", help="how many on this machine (default: 2)")
    for server in (ui, cluster):
        server.add_argument("--port", type=count, metavar="PORT", help="Dagster's (default: 3000 or the next free one)")
    serve = command("serve", "serve the report, the work list, a page per learner and the same as JSON")
    serve.add_argument("--port", type=count, metavar="PORT", help="default: 8000 or the next free one")
    serve.add_argument(
        "--host", default="127.0.0.1", metavar="ADDRESS", help="any but loopback needs LEARNLOOP_SECRET to be set"
    )
    serve.add_argument(
        "--allow-host",
        action="append",
        default=[],
        dest="allowed_hosts",
        metavar="NAME",
        help="a name by which browsers or a proxy reach it; it needs LEARNLOOP_SECRET too",
    )
    command("worker", "join a cluster with one more worker")

    extend = command("extend", "start a dbt project of your own, whose models run with learnloop's")
    extend.add_argument("folder", type=Path, metavar="FOLDER", help="where to write it")

    status = command("status", "say how old the results are and what is wrong; exits with 1 if anything is")
    status.add_argument("--alert", action="store_true", help="also send the alerts that are due")
    status.add_argument("--test-alert", action="store_true", help="only send a test to LEARNLOOP_ALERT_URLS")

    command("send", "send the e-mails that are due")
    consent = command("consent", "show, record or lift a refusal of e-mail")
    consent.add_argument("action", choices=["show", "refuse", "lift"])
    consent.add_argument("who", nargs="+", metavar="WHO", help="an address, a learner id or an unsubscribe token")
    explain = command("explain", "show one learner's history, type, risks, best time and recommendations")
    explain.add_argument("learner", metavar="LEARNER", help="a learner id")

    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    collect_less_garbage()
    # The matrices are small, and the models spend the cores better on threads of their own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        status: int = import_module(f"learnloop.cli.commands.{options.command}").main(options)
    except (UserError, OSError) as error:
        show(f"learnloop: {error}".split("\n"), sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
