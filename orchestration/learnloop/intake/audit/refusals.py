"""What makes the tables unusable together, though each can be read."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from learnloop.intake.merging.tables import Loaded
from learnloop.intake.sources.discovery import FORMATS
from learnloop.intake.sources.opening import Sources
from learnloop.settings.schema import LOGS
from learnloop.util.database import connect, parquet
from learnloop.util.errors import UserError

JOINED = {
    "learner_id": ["learners", *LOGS, "enrolments", "pauses", "messages", "assignments", "links"],
    "content_id": ["content", "launches"],
    "course": ["content", "enrolments"],
}


def refuse_without_logs(data: Sources, tables: Mapping[str, Loaded]) -> None:
    if not any(tables[name].parts for name in LOGS):
        raise UserError(
            f"{data.main.root} has no file or folder called contracts, sessions or launches ({', '.join(FORMATS)}), "
            "nor such a table; `learnloop init` drafts a mapping for other names."
        )


def refuse_changed_ids(paths: Mapping[str, Path], tables: Mapping[str, Loaded], scratch: Path) -> None:
    """A program that takes ids for numbers drops their zeros or adds `.0`, and another changes their letter case.

    The tables then no longer join, and one person would be two.
    """
    bare = "ltrim(id, '0')"
    with closing(connect(scratch)) as db:
        for column, names in JOINED.items():
            supplied = [name for name in names if any(column in part.origins for part in tables[name].parts)]
            for name in supplied[1:]:
                known, used = (
                    f"select distinct {column} as id from (from {parquet(paths[table])} limit 200000) where id <> ''"
                    for table in (supplied[0], name)
                )
                [(total, by_zeros, by_point, by_case)] = db.execute(f"""
                    with known as ({known}), used as ({used})
                    select
                        (select count(*) from used),
                        count(*) filter ({bare} in (select {bare} from known)),
                        count(*) filter (id || '.0' in (from known) or id in (select id || '.0' from known)),
                        count(*) filter (lower(id) in (select lower(id) from known))
                    from used where id not in (from known)""").fetchall()
                if by_case > total / 20:
                    raise UserError(
                        f"Values of {column} in {name} match those in {supplied[0]} only without their letter case, "
                        "so make them agree, such as with lower() in both mappings."
                    )
                if by_zeros > max(10, total / 20) or by_point > total / 20:
                    raise UserError(
                        f"Values of {column} in {name} match those in {supplied[0]} only without their "
                        f"{'final .0' if by_point else 'leading zeros'}, so export them as text, or make them agree "
                        "with SQL in the mapping."
                    )
