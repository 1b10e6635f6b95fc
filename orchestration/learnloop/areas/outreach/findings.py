"""What the area `outreach` tells the report's reader. Whether it helps is the area `experiments`' to say."""

import polars as pl

from learnloop.charts import Chart
from learnloop.findings import Finding, Published, Topic
from learnloop.findings.comparing import counted, percent
from learnloop.findings.drawing import bars
from learnloop.util.wording import words

OUTCOMES = {"holdout": "kept back for comparison", "stale_log": "the log is out of date"}
RATES = {"open_rate": "opened", "click_through_rate": "clicked"}


def messages(published: Published) -> Finding:
    plan = published["contact_plan"].collect()
    planned = plan.filter(pl.col("suppression").is_null())
    sentence = (
        f"The plan has {counted(planned['message_id'].n_unique(), 'e-mails')} about {len(planned):,} of the "
        f"{counted(len(plan), 'learners')} with a reason to be written to."
    )
    details, charts = ["A planned message is not a sent one: only learnloop send, or your CRM, sends."], []
    if len(plan):
        counts = plan["suppression"].fill_null("planned").value_counts().sort("count", "suppression", descending=True)
        names = [OUTCOMES.get(name, words(name)) for name in counts["suppression"]]
        drawn = bars(names, counts["count"].to_list(), [f"{count:,}" for count in counts["count"]], "learners")
        charts.append(Chart("Today's plan", "Each learner has a message planned, or none for the cause named.", drawn))
    if (table := published.get("campaign_rates")) is not None:
        rates = table.filter(pl.col("measure").is_in(list(RATES))).sort("rate", descending=True).collect()
        names, texts = [RATES[name] for name in rates["measure"]], [percent(rate) for rate in rates["rate"]]
        said = " and ".join(f"{text} were {name}" for name, text in zip(names, texts, strict=True))
        details.insert(0, f"Of {counted(rates['messages'][0], 'messages')} sent so far, {said}.")
        drawn = bars(names, rates["rate"].to_list(), texts, "share of the messages sent")
        charts.append(Chart("Opens and clicks", "They show that mail is read, and not yet that it helps.", drawn))
    return Finding(sentence if len(plan) else "Nobody has a reason to be written to today.", details, charts)


TOPICS = [Topic("E-mail", 90, messages)]
