"""What the work list tells the report's reader, in counts alone."""

import polars as pl

from learnloop.charts import Chart
from learnloop.findings import Finding, Headline, Published, Topic
from learnloop.findings.comparing import counted
from learnloop.findings.drawing import bars
from learnloop.util.wording import words

ACTIONS = {
    "payment_lapsed": "Chase the late payment of {}",
    "asked_to_cancel": "Talk to {} who asked to cancel",
    "renewal_at_risk": "Reach {} whose renewal is at risk",
    "may_stop_early": "Reach {} who may leave before their term is over",
    "trial_ending": "Follow up {} whose trial is ending and could go either way",
    "falling_behind": "Help {} to catch up with their class",
    "going_quiet": "Check on {} who used to come often",
    "new_learner_at_risk": "Welcome back {} who are new and may not return",
}
"""By reason, the most urgent first."""
MOST_ACTIONS = 3


def attention(published: Published) -> Finding:
    reasons = published["worklist"].group_by("reason").agg(pl.len(), pl.col("value_at_stake").sum()).collect()
    rows = sorted(reasons.rows(), key=lambda row: list(ACTIONS).index(row[0]))
    total, at_stake = sum(row[1] for row in rows), sum(row[2] for row in rows)
    if not total:
        return Finding("Nobody needs attention this week.")
    amount = f", with {published.money(at_stake)} a month at stake" if at_stake else ""
    sentence = f"The work list has {counted(total, 'learners')} to attend to this week{amount}."
    details = ["This report names nobody. The names are in outputs/worklist.csv, and on the pages of learnloop serve."]
    actions = [
        ACTIONS[reason].format(counted(count, "learners")) + (f" ({published.money(value)} a month)." if value else ".")
        for reason, count, value in rows[:MOST_ACTIONS]
    ]

    names, counts = [words(row[0]) for row in rows], [row[1] for row in rows]
    drawn = bars(names, counts, [f"{count:,}" for count in counts], "learners")
    charts = [Chart("Why they are listed", "Each learner counts once, under their most urgent reason.", drawn)]
    priced = [(words(reason), value) for reason, _, value in rows if value]
    if len(priced) > 1:
        values = [value for _, value in priced]
        drawn = bars([name for name, _ in priced], values, list(map(published.money, values)), "monthly revenue")
        charts.append(Chart("What is at stake", "Each learner's monthly price, times the chance of losing it.", drawn))
    headline = Headline("Need attention", f"{total:,}", "learners on this week's work list")
    if len(rows) == 1:
        sentence, charts = f"{sentence} All are listed as “{names[0]}”.", []
    return Finding(sentence, details, charts, headlines=[headline], actions=actions)


TOPICS = [Topic("Whom to call", 35, attention, place_without_payments=2)]
