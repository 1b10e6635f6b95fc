from argparse import Namespace

from learnloop.home import Home
from learnloop.intake.drafting.draft import draft_settings
from learnloop.intake.sources.opening import open_data
from learnloop.settings import Settings
from learnloop.util.errors import UserError
from learnloop.util.files import write_text
from learnloop.util.terminal import show


def main(options: Namespace) -> int:
    home = Home(options.home)
    target = options.config or home.default_config
    if target.exists():
        raise UserError(f"{target} exists already, so move it away or name another file with --config.")
    with home.scratch() as scratch, open_data(options.data, home, Settings()) as sources:
        data = sources.main
        text, findings = draft_settings(data, scratch)
    if not findings:
        raise UserError(f"{data.root} has no table, and no CSV, TSV, Parquet, JSON lines or Excel file.")
    write_text(target, text)
    show(findings)
    print(f"\nWrote {target}. Look over its guesses; `learnloop check` then shows how the files are read.")
    return 0
