"""The raw tables of the last good run, with which the audit compares the next input."""

import os
import shutil

from learnloop.home import Home
from learnloop.util.files import replacing


def keep_baseline(home: Home) -> None:
    """The files are links to the raw tables, which are only ever replaced whole. So they cost no time and no space."""
    kept = [*home.raw.glob("*.parquet"), home.raw / "snapshot.json", home.outputs / "intake_files.parquet"]
    for path in filter(os.path.exists, kept):
        with replacing(home.baseline / path.name) as draft:
            try:
                os.link(path, draft)
            except OSError:  # Not every file system has links.
                shutil.copyfile(path, draft)
    for path in home.baseline.iterdir():
        if path.name not in {each.name for each in kept}:
            path.unlink()
