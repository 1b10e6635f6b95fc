"""Whether the files in DATA have changed, told without opening them."""

from pathlib import Path

from learnloop.home import Home
from learnloop.util.digests import digest


def listing(data: Path, home: Home, code_version: str) -> tuple[str, float]:
    """A digest of the names, sizes and times of the files in DATA, and the newest of those times.

    With `code_version` in it, an upgrade counts as a change, and a server starts the run that it needs by itself.
    """
    paths = [*data.glob("[!.]*"), *data.glob("[!.]*/**/[!.]*")]
    inputs = [path for path in paths if data.is_relative_to(home.root) or not path.is_relative_to(home.root)]
    files = sorted((str(path), path.stat().st_size, path.stat().st_mtime) for path in inputs if path.is_file())
    return digest(files, code_version), max((file[2] for file in files), default=0)


def listing_file(home: Home) -> Path:
    """Holds the listing that intake last set out to read."""
    return home.versions / "data.listing"
