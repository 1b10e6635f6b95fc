from argparse import Namespace
from pathlib import Path

from rich.console import Console

from learnloop.cli.repeats import is_repeat, remember_request, request_version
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
    settings = home.settings(options.overrides, home.chosen_config(options.config))
    home.remember(options.data, options.config)
    request = request_version(home, settings, options.as_of, options.only)
    if not (options.retrain or options.accept_input) and is_repeat(home, request):
        print(f"Nothing has changed since today's last run, so its results stand: {home.report}")
        return 0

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
    if any(status.state == "failed" for status in statuses):
        return 1
    remember_request(home, request)
    return 0
