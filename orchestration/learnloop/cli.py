"""The command line. A command's module is imported only when it runs, which keeps `--help` quick."""

import argparse
import sys
from collections.abc import Sequence
from datetime import date
from importlib import import_module
from pathlib import Path

from learnloop import AREAS
from learnloop.errors import UserError


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is not a day written as YYYY-MM-DD") from None


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="learnloop", description="A data platform for online learning.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, takes_data: bool = False) -> argparse.ArgumentParser:
        options = commands.add_parser(name, help=summary, description=summary)
        if takes_data:
            options.add_argument("data", type=Path, metavar="DATA", help="the folder of input files")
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
        "--only", action="append", default=[], choices=AREAS, metavar="AREA", help=f"one of {', '.join(AREAS)}"
    )

    command("send", "send the e-mails that are due")
    explain = command("explain", "show one learner's history, type, risks, best time and recommendations")
    explain.add_argument("learner", metavar="LEARNER", help="a learner id")

    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    try:
        status: int = import_module(f"learnloop.commands.{options.command}").main(options)
    except UserError as error:
        print(f"learnloop: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
