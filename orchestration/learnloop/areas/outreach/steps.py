"""The fits and steps of the area `outreach`."""

import polars as pl

from learnloop.areas.outreach.charts import lift_chart, plan_chart, rates_chart
from learnloop.mail.ledger import open_ledger
from learnloop.mail.outbox import clear_outbox, write_outbox
from learnloop.steps import Fit, Inputs, Result, Step, Table
from learnloop.util.wording import words
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.outreach.plan import plan_contacts, stale_log
from learnloop_ml.outreach.triggers import find_reasons


def _history(inputs: Inputs) -> pl.DataFrame:
    """Earlier messages: our own, and those of `messages` that are not ours reported back."""
    with open_ledger(inputs.store.home) as ledger:
        own = ledger.history().filter(pl.col("sent_on") < inputs.as_of)
    logged = inputs["messages"].collect().join(own, left_on="given_id", right_on="message_id", how="anti")
    return pl.concat([own.drop("state"), logged.select("learner_id", "message_id", "sent_on")], how="diagonal")


def _plan(inputs: Inputs) -> Result:
    if "learners.contact_allowed" not in inputs.manifest.supplied_columns:
        raise NotEnoughData("it needs contact_allowed and contact_email in learners")
    settings = inputs.settings.outreach
    needs_contract = bool(inputs.manifest.rows["contracts"]) and not inputs.settings.features.use_is_free
    stale = stale_log(inputs["log_freshness"].collect(), inputs.today, settings)
    reasons = find_reasons(inputs, inputs.as_of, settings, needs_contract)
    plan = plan_contacts(reasons, inputs, _history(inputs), inputs.as_of, settings, is_stale=bool(stale))
    return Result(
        {"contact_plan": plan},
        metrics={"messages": plan["message_id"].drop_nulls().n_unique(), "suppressed": plan["suppression"].count()},
        warnings=[f"Nobody is contacted, because {stale}."] if stale else [],
        charts=[plan_chart(plan)] if len(plan) else [],
    )


def _outbox(inputs: Inputs) -> Result:
    home = inputs.store.home
    clear_outbox(home)
    messages = write_outbox(home, inputs["contact_plan"].collect(), inputs.settings.outreach)
    folder = home.outbox.relative_to(home.root)
    return Result({"outbox": messages}, notes=[f"Previews, and a CSV for other services, are in {folder}."])


def _results(inputs: Inputs) -> Result:
    from learnloop_ml.outreach.results import measure_lift, message_rates

    history, logged = _history(inputs), inputs["messages"].collect()
    if history.is_empty():
        raise NotEnoughData("it needs a messages table, or messages that `learnloop send` has delivered")
    tables, absent, charts = {}, {}, []
    if {"messages.opened_at", "messages.clicked_at"} & set(inputs.manifest.supplied_columns) and len(logged):
        tables["campaign_rates"] = message_rates(logged)
        charts.append(rates_chart(tables["campaign_rates"]))
    else:
        absent["campaign_rates"] = "it needs opened_at or clicked_at in messages"
    try:
        tables["campaign_lift"] = measure_lift(inputs, history, inputs.as_of, inputs.settings.outreach)
        charts.append(lift_chart(tables["campaign_lift"]))
    except NotEnoughData as reason:
        absent["campaign_lift"] = str(reason)
    lifts = tables["campaign_lift"].select("measure", "warning").rows() if "campaign_lift" in tables else []
    notes = [f"Lift in {words(measure)}: {warning}" for measure, warning in lifts if warning]
    return Result(tables, absent, notes=notes, charts=charts)


STEPS: list[Fit | Step] = [
    Step(
        "plan_contacts",
        "Contact plan",
        reads=["learners", "learner_snapshots", "content", "messages", "log_freshness"],
        optional_reads=["recommendations", "reengagement", "send_times", "subscriber_risk"],
        writes=[
            Table(
                "contact_plan",
                "One row per learner with a reason to be contacted: their message, or why there is none.",
                ["learner_id"],
            )
        ],
        run=_plan,
        settings=["outreach", "features.use_is_free"],
        reads_home=True,
    ),
    Step(
        "write_outbox",
        "E-mail previews and CSV",
        reads=["contact_plan"],
        writes=[Table("outbox", "One row per planned message.", ["message_id"])],
        run=_outbox,
        settings=["outreach"],
        reads_home=True,
    ),
    Step(
        "measure_campaign",
        "Campaign results",
        reads=["learners", "messages", "active_days", "renewal_decisions"],
        writes=[
            Table(
                "campaign_rates",
                "One row per rate of opening or clicking, beside its benchmark.",
                ["measure"],
                ["rate"],
            ),
            Table("campaign_lift", "One row per outcome, with its lift over the hold-out.", ["measure"]),
        ],
        run=_results,
        settings=["outreach"],
        reads_home=True,
    ),
]
