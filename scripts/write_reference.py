"""Write the reference pages and dbt's default vars from the declarations in the code. `--check` only compares."""

import json
import re
import sys
from itertools import groupby
from pathlib import Path

import yaml

from learnloop.areas import load_areas
from learnloop.dbt.variables import NO_INPUT, dbt_vars
from learnloop.settings import Settings
from learnloop.settings.loading import list_settings
from learnloop.steps import Step
from learnloop.util.shipped import DBT_PROJECT

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by scripts/write_reference.py; change the declarations and run it again. -->"
OTHER_PAGES = {"profiles": "connecting.md"}

SETTINGS_OPENING = """\
Settings are read from `learnloop.toml` in the home, or from the file that `--config` names. `learnloop init DATA`
drafts one. `--set` changes a setting for one call, with a TOML value or plain text:

```sh
learnloop run DATA --set features.grace_days=7 --set timezone=Europe/Madrid
```"""

OUTPUTS_OPENING = """\
Each output is `outputs/NAME.parquet` in the home. A table that the data cannot support is absent, and the run says why.
Each area's page has the columns.

```python
import polars as pl

pl.read_parquet(".learnloop/outputs/subscriber_risk.parquet").top_k(20, by="revenue_at_risk")
```

## Terms

| Term | Meaning (the numbers are [settings](settings.md#features)) |
| --- | --- |
| As-of day | A run knows only what happened before it. By default it is the day after the newest session, launch or \
contract start, and never later than today. |
| Activity | A session or a launch |
| Visit | Activity with gaps under 30 minutes; one a day where the log has only dates |
| Paid time | From `starts_at` to `ended_at`, or else `ends_at` |
| Spell | Paid terms chained across overlaps, changes of plan and gaps of up to 14 days, the grace period |
| Churn | The end of a spell, dated at the end of paid time, and undecided while the grace period runs. A term that \
does not renew has no grace period: it is churn if it ends early, and otherwise a completion. |
| Period | One chance to renew a plan. A change of plan stops the old plan's clock and starts the new one's. |
| Access | Trial or paid time; every day from sign-up where there are no contracts or `use_is_free` is set |
| Cohort | The month of sign-up, as `YYYY-MM`; `all` pools them |
| New-learner churn | No activity on days 8 to 14, the day of sign-up being day 1 |

The tables about the input are on [its page](input.md#rejected-rows)."""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def settings_page() -> list[str]:
    parts = ["# Settings", NOTICE, SETTINGS_OPENING]
    for section, settings in groupby(list_settings(), lambda setting: setting.name.rpartition(".")[0]):
        rows = [
            [
                f"`{name.rpartition('.')[2]}`",
                "" if default in (None, "") else f"`{json.dumps(default, default=str)}`",
                text,
            ]
            for name, default, text in settings
        ]
        parts += [f"## {section or 'General'}", table(["Setting", "Default", "Meaning"], rows)]
    return parts


def dbt_models(folder: str) -> list[dict]:
    files = sorted((DBT_PROJECT / "models" / "marts" / folder).glob("*.yml"))
    return [model for file in files for model in yaml.safe_load(file.read_text()).get("models", [])]


def outputs_page() -> list[str]:
    parts = ["# Outputs", NOTICE, OUTPUTS_OPENING]
    for area, declared in load_areas().items():
        written = [each for step in declared.steps if isinstance(step, Step) for each in step.writes if each.is_output]
        rows = [[f"`{each.name}`", each.description] for each in written]
        published = [model for model in dbt_models(area) if "output_needs" in model.get("config", {}).get("meta", {})]
        rows += [[f"`{model['name']}`", model["description"]] for model in published]
        page = (
            f"methods/{area}.md"
            if (DOCS / "methods" / f"{area}.md").exists()
            else OTHER_PAGES.get(area, "operating.md")
        )
        parts += [f"## [{declared.title}]({page})", table(["Table", "Holds"], rows)]
    rows = [[f"`{model['name']}`", model["description"]] for model in dbt_models("core")]
    where = "These are in `features/`, as `NAME.parquet` or as a folder `NAME/` with a file per cohort."
    return [*parts, "## Feature tables", where, table(["Table", "Holds"], rows)]


def dbt_project_file() -> str:
    """dbt_project.yml, which ends in the defaults of the vars that the SQL reads."""
    sql = "".join(path.read_text() for folder in ("models", "macros") for path in (DBT_PROJECT / folder).rglob("*.sql"))
    starts = tuple(re.findall(r'setting\("(\w+)"', sql))
    defaults = dbt_vars(Settings(), NO_INPUT)
    lines = [f"  {name}: {json.dumps(value)}\n" for name, value in defaults.items() if name.startswith(starts)]
    return (DBT_PROJECT / "dbt_project.yml").read_text().partition("\nvars:\n")[0] + "\nvars:\n" + "".join(lines)


def main() -> None:
    texts = {
        DOCS / "settings.md": "\n\n".join(settings_page()) + "\n",
        DOCS / "outputs.md": "\n\n".join(outputs_page()) + "\n",
        DBT_PROJECT / "dbt_project.yml": dbt_project_file(),
    }
    for path, text in texts.items():
        if "--check" not in sys.argv:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            raise SystemExit(f"{path} is out of date; run scripts/write_reference.py.")


if __name__ == "__main__":
    main()
