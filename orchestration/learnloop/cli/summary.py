"""The few lines that end a run."""

from collections import defaultdict

from learnloop.home import Home
from learnloop.home.status import Status
from learnloop.report.comparisons import scored, verdict
from learnloop.util.wording import sentence, words


def summary_lines(home: Home, statuses: list[Status]) -> list[str]:
    ran = [status for status in statuses if status.state == "ran"]
    areas = dict.fromkeys(status.area for status in ran if status.area not in ("intake", "report"))
    lines = [f"As of {ran[0].as_of}, {len(ran)} steps ran: {', '.join(areas)}."] if ran else []

    def section(title: str, items: list[str]) -> None:
        lines.extend(["", title, *(f"  {item}" for item in items)] if items else [])

    compared = [(status.title, status.comparison) for status in ran if status.comparison and status.comparison.baseline]
    width = max((len(title) for title, _ in compared), default=0)
    section(
        "Each model on later days, against its baseline:",
        [
            f"{title:{width}}  {words(result.metric)}: {scored(result.winner, result.score)}"
            + (f", {scored(result.baseline, result.baseline_score)}" if result.winner != result.baseline else "")
            + ("" if result.beats_baseline else f" ({verdict(result)})")
            for title, result in compared
        ],
    )
    section("Input:", [note for status in ran if status.area == "intake" for note in status.notes])

    by_reason: dict[str, dict[str, list[str]]] = {"skipped": defaultdict(list), "failed": defaultdict(list)}
    for status in statuses:
        if status.state != "ran":
            by_reason[status.state][status.reason].append(status.title)
        else:
            for table, reason in status.absent.items():
                by_reason["skipped"][reason].append(table)
    for state, reasons in by_reason.items():
        section(f"{state.capitalize()}:", [f"{'; '.join(names)}: {sentence(why)}" for why, names in reasons.items()])
    section("Warnings:", list(dict.fromkeys(sentence(warning) for status in statuses for warning in status.warnings)))
    section("Published:", [note for status in statuses if status.name == "publish" for note in status.notes])
    section(
        "Files:", [str(path) for path in (home.report, home.diagnostics, home.outputs, home.views) if path.exists()]
    )
    return lines
