"""Short hashes, by which cached work is known to be current."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:16]


def source_digest(paths: Iterable[Path]) -> str:
    return digest([(path.name, path.read_text("utf-8")) for path in sorted(paths)])
