from argparse import Namespace
from pathlib import Path

from rich.console import Console

from learnloop.cli.summary import summary_lines
from learnloop.home import Home
from learnloop.monitoring.failures import monitored
from learnloop.util.errors import UserError
from learnloop.util.terminal import show


def main(options: Namespace) -> int:
    home = Home(options.home)
    with monitored(home):
        return _run(home, options)


def _run(home: Home, options: Namespace) -> int:
    if isinstance(options.data, Path) and not options.data.is_dir():
        raise UserError(f"There is no folder {options.data}.")
    home.settings(options.overrides, home.chosen_config(options.config))
    home.remember(options.data, options.config)

    progress = Console(stderr=True, markup=False, highlight=False)
    with progress.status("Starting") as spinner:
        from learnloop.defs.run import run_pipeline

        # A terminal shows the step in hand; a log gets a line for each.
        announce = spinner.update if progress.is_terminal else progress.print
        statuses = run_pipeline(
            home, options.as_of, options.only, options.overrides, announce, options.retrain, options.accept_input
        )
    for status in statuses:
        if status.name == "intake" and status.state == "failed":
            raise UserError(status.reason, status.safe_reason)
    show(summary_lines(home, statuses))
    return int(any(status.state == "failed" for status in statuses))
