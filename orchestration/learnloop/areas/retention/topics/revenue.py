"""Recurring revenue so far, and what is expected of it."""

from typing import Any

import polars as pl

from learnloop.charts import COLOURS, Chart, add_band
from learnloop.findings import Finding, Headline, Published
from learnloop.findings.comparing import month_name, percent
from learnloop.findings.drawing import by_month, line, movements
from learnloop_ml.core.errors import NotEnoughData

MONTHS_SHOWN = 24
NOTABLE_GROWTH = 0.02
FLOWS = {
    "new": ("new subscribers", 1, COLOURS[2]),
    "expansion": ("higher payments", 1, COLOURS[0]),
    "reactivation": ("returning subscribers", 1, COLOURS[6]),
    "contraction": ("lower payments", -1, COLOURS[5]),
    "churn": ("leavers", -1, COLOURS[1]),
}


def recurring_revenue(published: Published) -> Finding:
    months, money = published["mrr_movements"].sort("month").collect(), published.money
    now, shown = months.row(-1, named=True), months.tail(MONTHS_SHOWN)
    sentence = f"Monthly recurring revenue (MRR) is {money(now['closing'])}."
    details = ["MRR is what all running subscriptions pay per month, so an annual price counts as a twelfth."]
    trend, changes = "it has no earlier month to compare with", []

    # Today's MRR still holds those who are late in paying, while an earlier month's has lost the ones who left.
    then = months.tail(4).row(0, named=True)
    if len(months) > 1 and then["paid_mrr"]:
        growth = now["paid_mrr"] / then["paid_mrr"] - 1
        direction = "level" if abs(growth) < 0.0005 else f"{'up' if growth > 0 else 'down'} {percent(abs(growth))}"
        trend = f"{direction} since the end of {month_name(then['month'])}"
        sentence = f"Monthly recurring revenue (MRR) is {money(now['closing'])}, {trend}."
        changes = [f"MRR is {trend}."] if abs(growth) >= NOTABLE_GROWTH else []
    if now["past_due"]:
        details.append(
            f"It includes {money(now['past_due'])} from subscribers whose payment is late. Growth leaves that out."
        )
    if len(settled := months.filter("is_final")):
        month = settled.row(-1, named=True)
        details.insert(0, _month_in_words(month, published))
        if (kept := month["net_revenue_retention"]) is not None:
            details.insert(1, f"Those who began that month ended it paying {kept:.1%} as much (net revenue retention).")

    level = by_month(line(shown["month"], shown["closing"], "month", _axis("MRR", published)), len(shown))
    flows = {name: (sign * shown[column], colour) for column, (name, sign, colour) in FLOWS.items()}
    charts = [
        Chart("MRR", "Each point is the MRR at the end of a month, and the last is today's.", level),
        Chart(
            "What moved it",
            "Bars above zero added to MRR, and bars below took from it. The last month is not over.",
            movements(shown["month"], flows, _axis("change in MRR", published)),
        ),
    ]
    headline = Headline("Monthly recurring revenue", money(now["closing"]), trend)
    return Finding(sentence, details, charts, headlines=[headline], changes=changes)


def _month_in_words(month: dict[str, Any], published: Published) -> str:
    parts = [
        f"{name} {'added' if sign > 0 else 'took'} {published.money(month[column])}"
        for column, (name, sign, _) in FLOWS.items()
        if month[column]
    ]
    return f"In {month_name(month['month'])}, the last month with no payment in doubt, {', '.join(parts) or 'it held'}."


def forecast(published: Published) -> Finding:
    months, money, members = (
        published["subscriber_forecast"].sort("month").collect(),
        published.money,
        published.members,
    )
    end, today = months.row(-1, named=True), published["subscriber_value"].select(pl.len()).collect().item()
    if not today or members != "subscribers":
        raise NotEnoughData("it needs running contracts that renew")
    remaining = (
        f"Of today's {today:,} {members}, {end['subscribers']:,.0f} should remain in 12 months "
        f"(likely {end['subscribers_lower']:,.0f} to {end['subscribers_upper']:,.0f})."
    )
    lines, headlines, charts = [remaining], [], [_remaining_chart(months, today, members)]
    if end["cumulative_revenue"]:
        likely = f"likely {_range(end, 'cumulative_revenue', published)}"
        amount, assumed = money(end["cumulative_revenue"]), _assumed(end)
        lines.append(f"They should pay {amount} in that time ({likely}){assumed}.")
        headlines.append(Headline("Revenue, next 12 months", amount, f"today's subscribers only; {likely}{assumed}"))
    if len(ahead := _whole_business(published)):
        last, history = ahead.row(-1, named=True), published["mrr_movements"].sort("month").collect()
        likely, assumed = f"likely {_range(last, 'mrr', published)}", _assumed(last)
        if now := history["closing"][-1]:
            change = f", {percent(abs(last['mrr'] / now - 1))} {'above' if last['mrr'] > now else 'below'} today's"
        else:
            change = ""
        lines.insert(
            0, f"If sign-ups go on as they have, MRR in 12 months is {money(last['mrr'])}{change} ({likely}){assumed}."
        )
        headlines.insert(0, Headline("MRR in 12 months", money(last["mrr"]), f"with newcomers; {likely}{assumed}"))
        charts.insert(0, _mrr_chart(history.tail(12), ahead, published))
    if end["assumed_share"] and end["cumulative_revenue"]:
        lines.append("A renewal rate is assumed for a plan on which too few have come up for renewal to measure it.")
    lines.append(
        f"A likely range is meant to hold the outcome {published.settings.retention.interval:.0%} of the time."
    )
    return Finding(lines[0], lines[1:], charts, headlines=headlines)


def _whole_business(published: Published) -> pl.DataFrame:
    """Its forecast of MRR, which is empty without prices."""
    business = published.get("business_forecast")
    if business is None or published.get("mrr_movements") is None:
        return pl.DataFrame()
    return business.drop_nulls(["mrr", "mrr_lower", "mrr_upper"]).sort("month").collect()


def _range(row: dict[str, Any], column: str, published: Published) -> str:
    return f"{row[f'{column}_lower']:,.0f} to {published.money(row[f'{column}_upper'])}"


def _assumed(row: dict[str, Any]) -> str:
    share = row["assumed_share"] or 0
    return f"; {share:.0%} of it rests on an assumed renewal rate" if share >= 0.005 else ""


def _axis(title: str, published: Published) -> str:
    return f"{title}, {published.currency}" if published.currency else title


def _remaining_chart(months: pl.DataFrame, today: int, members: str) -> Chart:
    days = [months["month"][0], *months["ends_on"]]
    middle, lower, upper = ([float(today), *months[f"subscribers{end}"].round(1)] for end in ("", "_lower", "_upper"))
    drawn = line(pl.Series(days), pl.Series(middle), "", members)
    add_band(drawn, days, lower, upper)
    reading = "The line is how many should remain, and the shade its likely range. Newcomers are not counted."
    return Chart(f"Today's {members} over the next year", reading, drawn)


def _mrr_chart(history: pl.DataFrame, ahead: pl.DataFrame, published: Published) -> Chart:
    month_ends = history["month"].dt.offset_by("1mo").clip(upper_bound=published.as_of)
    drawn = line(month_ends, history["closing"], "", _axis("MRR", published))
    days = [published.as_of, *ahead["ends_on"]]
    middle, lower, upper = ([history["closing"][-1], *ahead[f"mrr{end}"]] for end in ("", "_lower", "_upper"))
    add_band(drawn, days, lower, upper)
    drawn.add_scatter(x=days, y=middle, mode="lines", name="", line={"color": COLOURS[0], "dash": "dash"})
    reading = "The solid line is what happened, the dashed one the forecast, and the shade its likely range."
    return Chart("MRR of the whole business", reading, drawn)
