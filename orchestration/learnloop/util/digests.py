"""Short hashes, by which cached work is known to be current."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:16]


def source_digest(paths: Iterable[Path]) -> str:
    return digest([(path.name, hashlib.sha256(path.read_bytes()).hexdigest()) for path in sorted(paths)])
