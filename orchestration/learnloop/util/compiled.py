"""Files that follow from the installed code alone, kept beside it as Python keeps its bytecode."""

import shutil
from contextlib import suppress
from pathlib import Path

from learnloop.util.files import replacing

FOLDER = Path(__file__).parents[1] / "__pycache__"
KEPT = 4


def restore(key: str, path: Path) -> bool:
    """Write `path` from the copy that `keep` made for the same key and file name. False if there is none."""
    try:
        with replacing(path) as draft:
            shutil.copyfile(FOLDER / f"{key}.{path.name}", draft)
    except FileNotFoundError:
        return False
    return True


def is_kept(key: str, name: str) -> bool:
    return (FOLDER / f"{key}.{name}").exists()


def keep(key: str, path: Path) -> None:
    # In a read-only install, each home makes its own.
    with suppress(OSError):
        for old in sorted(FOLDER.glob(f"*.{path.name}"), key=lambda each: each.stat().st_mtime)[: 1 - KEPT]:
            old.unlink()
        with replacing(FOLDER / f"{key}.{path.name}") as draft:
            shutil.copyfile(path, draft)
