"""The part of the work list that a request asks for."""

import polars as pl
from pydantic import Field

from learnloop.report.learner import Part

BETWEEN_COURSES = "; "
PAGE_ROWS = 100


class Selection(Part):
    plan: str = ""
    course: str = ""
    reason: str = ""
    page: int = Field(1, ge=1, le=1_000_000)
    """Each has 100 rows. The CSV has them all."""

    def apply(self, worklist: pl.DataFrame) -> pl.DataFrame:
        """All pages."""
        if self.plan:
            worklist = worklist.filter(plan=self.plan)
        if self.course:
            worklist = worklist.filter(pl.col("course").str.split(BETWEEN_COURSES).list.contains(self.course))
        if self.reason:
            worklist = worklist.filter(reason=self.reason)
        return worklist

    def page_of(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.slice((self.page - 1) * PAGE_ROWS, PAGE_ROWS)


def choices(worklist: pl.DataFrame) -> dict[str, list[str]]:
    """The values that each filter can take."""
    columns = {
        "plan": worklist["plan"],
        "course": worklist["course"].str.split(BETWEEN_COURSES).explode(),
        "reason": worklist["reason"],
    }
    return {name: values.drop_nulls().unique().sort().to_list() for name, values in columns.items()}
