"""The folders that a wheel carries inside the package, and a checkout at its top."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "dbt_project").is_dir() else _PACKAGE.parents[1]

DBT_PROJECT = _ROOT / "dbt_project"
EXAMPLES = _ROOT / "examples"
