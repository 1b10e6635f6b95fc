"""The steps of the area `outreach`."""

from learnloop.areas.outreach.charts import lift_chart, plan_chart, rates_chart
from learnloop.areas.outreach.history import message_history
from learnloop.areas.outreach.tables import CAMPAIGN_RATES, CONTACT_PLAN, CRM_MESSAGES, OUTBOX
from learnloop.home.runs import read_runs
from learnloop.mail.outbox import clear_outbox, write_outbox
from learnloop.mail.planning import make_plan
from learnloop.mail.refusals import Refusals
from learnloop.steps import Fit, Inputs, Result, Step, Table
from learnloop.util.frames import scan
from learnloop.util.wording import words
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.outreach.crm import crm_messages
from learnloop_ml.outreach.plan import stale_log
from learnloop_ml.outreach.triggers import SCORES


def _plan(inputs: Inputs) -> Result:
    if "learners.contact_allowed" not in inputs.manifest.supplied_columns:
        raise NotEnoughData("it needs contact_allowed in learners")
    home, settings = inputs.store.home, inputs.settings
    needs_contract = bool(inputs.manifest.rows["contracts"]) and not settings.features.use_is_free
    stale = stale_log(inputs["log_freshness"].collect(), inputs.today, settings.outreach)
    raw = {name: scan(home.raw / f"{name}.parquet") for name in ("learners", "contracts", "messages")}
    plan = make_plan(home, inputs, raw, inputs.as_of, settings, needs_contract, is_stale=bool(stale))

    warnings = [f"Nobody is contacted, because {stale}."] if stale else []
    unreadable = Refusals(home).standing().filter(cause="unreadable_answer")["refused_by"].drop_nulls().n_unique()
    if unreadable:
        warnings.append(f"The contact_allowed of {unreadable:,} of the learners cannot be read, and counts as a no.")
    return Result(
        {"contact_plan": plan},
        metrics={"messages": plan["message_id"].drop_nulls().n_unique(), "suppressed": plan["suppression"].count()},
        warnings=warnings,
        charts=[plan_chart(plan)] if len(plan) else [],
    )


def _outbox(inputs: Inputs) -> Result:
    home, settings = inputs.store.home, inputs.settings.outreach
    clear_outbox(home)
    if read_runs(home).is_look_back:
        raise NotEnoughData("the messages of a look back are not for sending")
    plan = inputs["contact_plan"].collect()
    tables = {
        "outbox": write_outbox(home, plan, inputs.as_of, settings),
        "crm_messages": crm_messages(plan, settings.recommendations),
    }
    notes = [
        f"Previews are in {home.outbox.relative_to(home.root)}, and the list for a CRM in outputs/crm_messages.csv."
    ]
    unset = [f"outreach.{name}" for name in ("postal_address", "subscribe_url") if not getattr(settings, name)]
    if settings.sender and unset:
        notes.append(f"Set {' and '.join(unset)} before you send.")
    return Result(tables, notes=notes)


def _results(inputs: Inputs) -> Result:
    from learnloop_ml.outreach.rates import message_rates
    from learnloop_ml.outreach.results import measure_lift

    history, logged = message_history(inputs), inputs["messages"].collect()
    if history.is_empty():
        raise NotEnoughData("it needs a messages table, or messages that `learnloop send` has delivered")
    tables, absent, charts = {}, {}, []
    if {"messages.opened_at", "messages.clicked_at"} & set(inputs.manifest.supplied_columns) and len(logged):
        tables["campaign_rates"] = message_rates(logged, inputs.settings.outreach, inputs.settings.timezone)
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
        optional_reads=[*SCORES, "recommendations", "send_times"],
        writes=[CONTACT_PLAN],
        run=_plan,
        settings=["outreach", "features.use_is_free"],
        reads_home=True,
    ),
    Step(
        "write_outbox",
        "E-mail previews and CRM list",
        reads=["contact_plan"],
        writes=[OUTBOX, CRM_MESSAGES],
        run=_outbox,
        settings=["outreach"],
        reads_home=True,
    ),
    Step(
        "measure_campaign",
        "Campaign results",
        reads=["learners", "messages", "active_days", "renewal_decisions"],
        writes=[
            CAMPAIGN_RATES,
            Table("campaign_lift", "One row per outcome, with its lift over the hold-out.", ["measure"]),
        ],
        run=_results,
        settings=["outreach"],
        reads_home=True,
    ),
]
