"""The figures that open the report."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from learnloop.report.reader import Reader
from learnloop.util.wording import words

PERIOD_DAYS = 28


@dataclass(frozen=True)
class Headline:
    title: str
    value: str
    detail: str


def headlines(read: Reader) -> list[Headline]:
    found = []
    if (learners := read("learners")) is not None:
        count = learners.select(pl.len()).collect().item()
        found.append(Headline("Learners", f"{count:,}", "known from sign-ups and logs"))
    if (spells := read("spells")) is not None and len(states := spells.select("status").collect()["status"]):
        active, undecided = (int((states == status).sum()) for status in ("active", "undecided"))
        found.append(Headline("Subscribers", f"{active + undecided:,}", f"{undecided:,} of them in their grace period"))
    if (forecast := read("subscriber_forecast")) is not None:
        end = forecast.sort("month").collect().row(-1, named=True)
        for title, column in [
            ("Still here in 12 months", "subscribers"),
            ("Revenue, 12 months", "cumulative_revenue"),
        ]:
            if end[column] is not None:
                interval = f"likely {end[f'{column}_lower']:,.0f} to {end[f'{column}_upper']:,.0f}"
                found.append(Headline(title, f"{end[column]:,.0f}", interval))
    if (risk := read("subscriber_risk")) is not None:
        leaving, revenue = risk.select(pl.col("p_leave_30d", "revenue_at_risk").sum()).collect().row(0)
        found.append(Headline("Leaving within 30 days", f"{leaving:,.0f}", "the sum of all subscribers' risks"))
        if revenue:
            found.append(Headline("Revenue at risk", f"{revenue:,.0f}", "prices, weighted by the risk of losing them"))
    return found


def changes(read: Reader, as_of: date) -> list[str]:
    """The last four weeks against the four before, and breaks between cohorts."""
    lines = []
    for title, table, column in [
        ("Sign-ups", "learners", "signed_up_on"),
        ("Active learners", "active_days", "day"),
        ("Subscriptions started", "spells", "starts_on"),
        ("Subscribers confirmed lost", "spells", "lost_on"),
    ]:
        if (rows := read(table)) is None:
            continue
        if column == "lost_on":
            rows = rows.filter(status="churned").with_columns(lost_on=pl.col("decided_on") - timedelta(1))
        periods_ago = ((pl.lit(as_of) - pl.col(column)).dt.total_days() - 1) // PERIOD_DAYS
        counts = [pl.col("learner_id").filter(periods_ago == ago).n_unique().alias(str(ago)) for ago in (0, 1)]
        now, before = rows.select(counts).collect().row(0)
        if now or before:
            change = f" ({now / before - 1:+.0%})" if before else ""
            lines.append(f"{title}: {now:,} in the last four weeks, against {before:,}{change}.")
    if (breaks := read("cohort_changepoints")) is not None:
        likely = breaks.filter(pl.col("p_break") > 0.5).sort("cohort", "plan", "parameter").tail(3).collect()
        lines += [
            f"On the {row['plan']} plan, cohorts from {row['cohort']} differ in {words(row['parameter'])} "
            f"({row['p_break']:.0%} likely)."
            for row in likely.iter_rows(named=True)
        ]
    return lines


def outreach_effect(read: Reader) -> list[str]:
    lines = []
    if (plan := read("contact_plan")) is not None:
        messages, learners = (
            plan.select(pl.col("message_id").drop_nulls().n_unique(), pl.col("send_at").count()).collect().row(0)
        )
        lines.append(f"The plan has {messages:,} messages about {learners:,} learners.")
    if (lifts := read("campaign_lift")) is None:
        return [*lines, "No effect can be measured until messages have been sent."]
    for row in lifts.collect().iter_rows(named=True):
        name, form = ("Renewal rate", "+.1%") if row["measure"] == "renewal" else ("Active days per learner", "+.2f")
        effect = "It helps." if row["lower"] > 0 else "It does harm." if row["upper"] < 0 else "It shows no effect."
        interval = f"95% interval {row['lower']:{form}} to {row['upper']:{form}}"
        lines.append(f"{name} against the hold-out: {row['lift']:{form}} ({interval}). {row['warning'] or effect}")
    return lines
