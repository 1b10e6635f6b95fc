"""The steps of the area `outreach`."""

from learnloop.areas.outreach.charts import plan_chart, rates_chart
from learnloop.areas.outreach.history import known_input
from learnloop.areas.outreach.lift import LIFT_STEP
from learnloop.areas.outreach.tables import CAMPAIGN_RATES, CONTACT_PLAN, CRM_MESSAGES, OUTBOX
from learnloop.home.runs import read_runs
from learnloop.mail.outbox import clear_outbox, write_outbox
from learnloop.mail.planning import make_plan
from learnloop.mail.refusals import Refusals
from learnloop.steps import Fit, Inputs, Result, Step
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
    plan = make_plan(home, inputs, known_input(inputs), inputs.as_of, settings, needs_contract, is_stale=bool(stale))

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


def _rates(inputs: Inputs) -> Result:
    from learnloop_ml.outreach.rates import message_rates

    logged = inputs["messages"].collect()
    if logged.is_empty() or not {"messages.opened_at", "messages.clicked_at"} & set(inputs.manifest.supplied_columns):
        raise NotEnoughData("it needs a messages table with opened_at or clicked_at")
    rates = message_rates(logged, inputs.settings.outreach, inputs.settings.timezone)
    return Result({"campaign_rates": rates}, charts=[rates_chart(rates)])


STEPS: list[Fit | Step] = [
    Step(
        "plan_contacts",
        "Contact plan",
        reads=["learners", "learner_snapshots", "renewal_modes", "content", "messages", "log_freshness"],
        optional_reads=[*SCORES, "recommendations", "popular_items", "send_times", "unlikely_to_help"],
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
        "Opens and clicks",
        reads=["messages"],
        writes=[CAMPAIGN_RATES],
        run=_rates,
        settings=["outreach"],
    ),
    LIFT_STEP,
]
