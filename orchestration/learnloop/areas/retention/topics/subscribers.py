"""How many subscribers leave, and how many sign-ups become subscribers."""

from datetime import timedelta

import polars as pl

from learnloop.charts import BASELINE_COLOUR, COLOURS, Chart
from learnloop.findings import FEWEST_LEARNERS, Finding, Headline, Published
from learnloop.findings.comparing import Difference, month_name, percent, with_share
from learnloop.findings.drawing import bars, by_month, movements, share_line
from learnloop_ml.core.errors import NotEnoughData

MONTHS_SHOWN = 24
QUARTER = timedelta(90)
DAYS_TO_PAY = 30


def churn(published: Published) -> Finding:
    ledger, members = published["subscriber_ledger"].sort("month").collect().tail(MONTHS_SHOWN), published.members
    now = ledger.row(-1, named=True)
    late = f"{now['undecided']:,} of them are past their paid time" if now["undecided"] else "with a running contract"
    headlines = [Headline(members.capitalize(), f"{now['closing']:,}", late)]
    flows = {
        "new": (ledger["new"], COLOURS[2]),
        "returned": (ledger["reactivated"], COLOURS[6]),
        "left": (-ledger["churned"].cast(pl.Int64), COLOURS[1]),
        "completed": (-ledger["completed"].cast(pl.Int64), BASELINE_COLOUR),
    }
    reading = "Bars above zero are arrivals, and bars below are departures. The last month is not over."
    charts = [Chart(f"{members.capitalize()} won and lost", reading, movements(ledger["month"], flows, members))]

    months = _settled_months(published)
    if months.is_empty():
        sentence = f"There are {now['closing']:,} {members}. No whole month is settled yet, so churn is not known."
        return Finding(sentence, charts=charts, headlines=headlines)
    last, recent, earlier = months.row(-1, named=True), months.tail(3), months.head(-3).tail(3)
    detail = f"{last['left']:,} of {last['opening']:,} left in {month_name(last['month'])}"
    headlines.append(Headline("Monthly churn", percent(last["share"]), detail))

    left, opening = recent.select(pl.col("left", "opening").sum()).row(0)
    sentence, changes = f"{percent(left / opening)} of {members} left per month {_span(recent)}.", []
    if len(earlier):
        change = Difference.of_shares(left, opening, *earlier.select(pl.col("left", "opening").sum()).row(0))
        sentence = f"{sentence[:-1]}, against {percent(change.before)} {_span(earlier)}. That is {change.in_points()}."
        if change.is_clear:
            before = f"{'up' if change.size > 0 else 'down'} from {percent(change.before)} in the months before"
            changes = [f"Monthly churn was {percent(change.now)} {_span(recent)}, {before}."]
    details = [f"Churn is the share of a month's opening {members} who left during it."]
    if members == "subscribers":
        grace_days = published.settings.features.grace_days
        details.append(f"A month is settled {grace_days} days after its end, once late payments are in.")
    rate = by_month(share_line(months, "month", "month", "left during the month"), len(months))
    charts.insert(0, Chart("Churn by month", "The shade is the 95% interval; moves within it may be chance.", rate))
    return Finding(sentence, details, charts, headlines=headlines, changes=changes)


def _settled_months(published: Published) -> pl.DataFrame:
    """Each month's `opening` members, and those of them who `left`. One who joined and left in it is neither."""
    if (revenue := published.get("mrr_movements")) is not None:
        opening = pl.col("subscribers").shift()
        rows = revenue.sort("month").select("month", opening=opening, left=opening * pl.col("subscriber_churn_rate"))
        rows = rows.drop_nulls().with_columns(pl.col("left").round().cast(pl.Int64))
    else:
        rows = _months_without_prices(published)
    return with_share(rows.sort("month").tail(MONTHS_SHOWN).collect(), "left", "opening")


def _months_without_prices(published: Published) -> pl.LazyFrame:
    grace = timedelta(published.settings.features.grace_days if published.members == "subscribers" else 0)
    month, next_month = pl.col("month"), pl.col("month").dt.offset_by("1mo")
    months = (
        published["subscriber_ledger"]
        .sort("month")
        .slice(1)
        .filter(next_month + grace <= published.as_of, pl.col("opening") > 0)
    )
    left = (
        published["spells"]
        .filter(status="churned")
        .with_columns(month=pl.col("paid_until").dt.month_start())
        .filter(pl.col("starts_on") < month)
        .group_by("month")
        .agg(left=pl.len())
    )
    return months.join(left, on="month", how="left").select("month", "opening", pl.col("left").fill_null(0))


def _span(months: pl.DataFrame) -> str:
    first, last = (month_name(months["month"][at]) for at in (0, -1))
    return f"in {last}" if first == last else f"from {first} to {last}"


def conversion(published: Published) -> Finding:
    if published["spells"].head(1).collect().is_empty():
        raise NotEnoughData("it needs contracts")
    cases = published["trial_summaries"].drop_nulls("has_converted").rename({"ends_on": "day"}).collect()
    is_of_trials = len(cases) > 0
    if is_of_trials:
        title, what, outcome = "Trial conversion", "trials that ended", "became a subscription"
    else:
        title, what, outcome = "Sign-ups who pay", "sign-ups", f"led to a payment within {DAYS_TO_PAY} days"
        cases = _sign_ups(published)

    day, last_day = pl.col("day"), cases["day"].sort()[-1]
    recent = cases.filter(day > last_day - QUARTER)["has_converted"]
    earlier = cases.filter(day.is_between(last_day - 2 * QUARTER, last_day - QUARTER, "right"))["has_converted"]
    converted = int(recent.sum())
    rate, span = percent(converted / len(recent)), f"in the 90 days to {last_day.day} {last_day:%B %Y}"
    sentence, changes = f"{rate} of the {len(recent):,} {what} {span} {outcome}.", []
    if len(earlier):
        change = Difference.of_shares(converted, len(recent), int(earlier.sum()), len(earlier))
        sentence = f"{sentence[:-1]}, against {percent(change.before)} in the 90 before. That is {change.in_points()}."
        if change.is_clear:
            direction = "rose" if change.size > 0 else "fell"
            changes = [f"The share of {what} that {outcome} {direction} from {percent(change.before)} to {rate}."]

    counts = [pl.col("has_converted").sum().alias("converted"), pl.len()]
    months = cases.group_by(month=day.dt.month_start()).agg(counts).filter(pl.col("len") >= FEWEST_LEARNERS)
    months = with_share(months.sort("month").tail(MONTHS_SHOWN), "converted", "len")
    charts = []
    if len(months) > 1:
        x_title = "month in which the trial ended" if is_of_trials else "month of sign-up"
        drawn = by_month(share_line(months, "month", x_title, "subscribed"), len(months))
        charts.append(
            Chart(f"{title} by month", "The shade is the 95% interval; moves within it may be chance.", drawn)
        )
    if cases["active_days"].sum():
        charts += _by_use(cases, counts, "the trial" if is_of_trials else "the first week")
    headline = Headline(title, rate, f"{converted:,} of {len(recent):,} {what} {span}")
    details = ["Later ones are left out, since they may still subscribe."]
    return Finding(sentence, details, charts, headlines=[headline], changes=changes)


def _sign_ups(published: Published) -> pl.DataFrame:
    """Those who have had their days to pay, in the shape of `trial_summaries`."""
    first_payments = published["spells"].group_by("learner_id").agg(pl.col("starts_on").min())
    deadline = pl.col("signed_up_on") + timedelta(DAYS_TO_PAY)
    learners = published["learners"].select("learner_id", "signed_up_on").filter(deadline <= published.as_of)
    first_week = (
        published["active_days"]
        .join(learners, on="learner_id")
        .filter(pl.col("day") < pl.col("signed_up_on") + timedelta(7))
        .group_by("learner_id")
        .agg(active_days=pl.len())
    )
    cases = (
        learners.join(first_payments, on="learner_id", how="left")
        .join(first_week, on="learner_id", how="left")
        .collect()
    )
    # A billing export alone knows only those who paid.
    if not published.has_payments or cases["starts_on"].null_count() < FEWEST_LEARNERS:
        raise NotEnoughData("it needs trials that have ended, or payments and sign-ups who did not pay")
    has_converted = (pl.col("starts_on") < deadline).fill_null(False)
    return cases.select(pl.col("active_days").fill_null(0), day="signed_up_on", has_converted=has_converted)


def _by_use(cases: pl.DataFrame, counts: list[pl.Expr], when: str) -> list[Chart]:
    names = ["no day", "1 day", "2 to 3 days", "4 to 6 days", "7 days or more"]
    level = pl.sum_horizontal(pl.col("active_days") >= least for least in (1, 2, 4, 7))
    rows = cases.group_by(level=level).agg(counts).filter(pl.col("len") >= FEWEST_LEARNERS).sort("level")
    if len(rows) < 2:
        return []
    shares = (rows["converted"] / rows["len"]).to_list()
    texts = [f"{percent(share)} of {count:,}" for share, count in zip(shares, rows["len"], strict=True)]
    drawn = bars([names[at] for at in rows["level"]], shares, texts, "share who subscribed")
    reading = "Keen learners both come more and buy more, so this alone does not show that use causes buying."
    return [Chart(f"By days active in {when}", reading, drawn)]
