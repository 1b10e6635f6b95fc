from argparse import Namespace

from rich.console import Console

from learnloop.errors import UserError
from learnloop.home import Home
from learnloop.report.summary import summary_lines


def main(options: Namespace) -> int:
    if not options.data.is_dir():
        raise UserError(f"There is no folder {options.data}.")
    home = Home(options.home)
    home.settings(options.overrides, options.config or (home.default_config if home.default_config.exists() else None))
    home.remember(options.data, options.config)

    progress = Console(stderr=True, markup=False, highlight=False)
    with progress.status("Starting"):
        from learnloop.pipeline.run import run_pipeline

        statuses = run_pipeline(home, options.as_of, options.only, options.overrides, progress.print)
    print("\n".join(summary_lines(home, statuses)))
    return int(any(status.state == "failed" for status in statuses))
