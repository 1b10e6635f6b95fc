"""JSON for a team's own app."""

from datetime import date
from typing import Annotated

import orjson
from fastapi import FastAPI, Query, Request, Response

from learnloop.report.learner import Attention, Part, Profile, Recommendation
from learnloop.web.results import Results
from learnloop.web.worklist import Selection

NOT_FOUND: dict[int | str, dict] = {404: {"description": "There is none, and `detail` says why."}}
LEARNER_ID = {"name": "learner_id", "in": "path", "required": True, "schema": {"type": "string"}}


class ListedItem(Recommendation):
    is_for_newcomers: bool
    """True where the learner is not known, and so gets what new learners start with."""


class WorklistRow(Attention):
    learner_id: str
    plan: str | None
    course: str | None


class Worklist(Part):
    as_of: date
    total: int
    """The rows of all pages."""
    rows: list[WorklistRow]


def add_api(app: FastAPI, results: Results) -> None:
    # This route is the busy one. It stays on the event loop, and skips FastAPI's validation of arguments and answers.
    @app.get(
        "/api/learners/{learner_id:path}/recommendations",
        response_model=list[ListedItem],
        responses=NOT_FOUND,
        openapi_extra={"parameters": [LEARNER_ID]},
    )
    async def recommendations(request: Request) -> Response:
        """What the learner should see next, best first. An unknown learner gets the newcomers' list."""
        listed = results.recommendations(request.path_params["learner_id"])
        return Response(orjson.dumps(listed), media_type="application/json")

    @app.get("/api/learners/{learner_id:path}", responses=NOT_FOUND)
    def learner(learner_id: str) -> Profile:
        """The learner's history, risks, value, best time and recommendations."""
        return results.profile(learner_id)

    @app.get("/api/worklist", responses=NOT_FOUND)
    def worklist(selection: Annotated[Selection, Query()]) -> Worklist:
        """Who needs attention this week, most at stake first."""
        rows = selection.apply(results.worklist())
        listed = [WorklistRow(**row) for row in selection.page_of(rows).iter_rows(named=True)]
        return Worklist(as_of=results.served().days["worklist"], total=len(rows), rows=listed)
