"""The pages. They are rendered here and run no script, apart from the report's own charts."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import FastAPI, HTTPException, Query, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from learnloop.home.runs import read_runs
from learnloop.report.templating import templates
from learnloop.util.spreadsheets import as_csv
from learnloop.web.lists import GROUPS
from learnloop.web.results import NO_RUN, Results
from learnloop.web.worklist import PAGE_ROWS, Selection, choices

NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'"}


def learner_path(learner_id: str) -> str:
    return f"/learners/{quote(learner_id, safe='')}"


TEMPLATES = templates("learnloop.web")
TEMPLATES.filters["learner_path"] = learner_path


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(TEMPLATES.get_template(template).render(values), status, NO_SCRIPTS)


def add_pages(app: FastAPI, results: Results) -> None:
    def trouble() -> list[str]:
        run = read_runs(results.home).last
        return [run.outcome, *run.problems] if run and run.ended_at and run.state != "good" else []

    def report_file(path: Path) -> Response:
        try:
            return HTMLResponse(path.read_bytes())
        except FileNotFoundError:
            raise HTTPException(503, NO_RUN) from None

    @app.get("/", include_in_schema=False)
    @app.get("/report.html", include_in_schema=False)
    def report() -> Response:
        return report_file(results.home.report)

    @app.get("/diagnostics.html", include_in_schema=False)
    def diagnostics() -> Response:
        return report_file(results.home.diagnostics)

    @app.get("/worklist", include_in_schema=False)
    def worklist(selection: Annotated[Selection, Query()]) -> Response:
        everyone = results.worklist()
        rows = selection.apply(everyone)
        return render(
            "worklist.html",
            served=results.served(),
            trouble=trouble(),
            selection=selection,
            query=urlencode(selection.model_dump(exclude={"page"}, exclude_defaults=True)),
            choices=choices(everyone),
            rows=selection.page_of(rows).to_dicts(),
            total=len(rows),
            has_values=everyone["value_at_stake"].count() > 0,
            has_next_page=selection.page * PAGE_ROWS < len(rows),
        )

    @app.get("/worklist.csv", include_in_schema=False)
    def download(selection: Annotated[Selection, Query()]) -> Response:
        saved_as = {"Content-Disposition": 'attachment; filename="worklist.csv"'}
        return Response(as_csv(selection.apply(results.worklist())), headers=saved_as, media_type="text/csv")

    @app.get("/learners", include_in_schema=False)
    def find(learner_id: str = "") -> Response:
        return RedirectResponse(learner_path(learner_id.strip()))

    @app.get("/learners/{learner_id:path}", include_in_schema=False)
    def learner(learner_id: str) -> Response:
        profile = results.profile(learner_id)
        return render("learner.html", profile=profile, served=results.served(), trouble=trouble(), groups=GROUPS)
