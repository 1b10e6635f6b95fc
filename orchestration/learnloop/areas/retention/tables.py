"""The tables that the steps of the area `retention` write."""

from learnloop.steps import Table


def _with_limits(columns: dict[str, str]) -> dict[str, str]:
    limits = {f"{name}_{end}": f"The {end} limit of `{name}`." for name in columns for end in ("lower", "upper")}
    return columns | limits


PLAN = {"plan": "The plan, with its length where it is sold at several."}
LIMITS = {"lower": "The lower limit of the interval.", "upper": "The upper limit of the interval."}
MODEL = PLAN | {
    "model": "The family of the curve.",
    "unit": "What a period is: a renewal, or a week.",
    "is_selected": "Forecasts and values use this model.",
}
FIT = MODEL | {
    "parameters": "As JSON.",
    "log_likelihood": "Of the counted decisions.",
    "aic": "Akaike's information criterion.",
    "bic": "The Bayesian information criterion.",
    "percent_error": "The error in survival, weighted by those at risk.",
    "heldout_log_loss": "Per decision, on later days.",
    "heldout_percent_error": "The error in survival on later days.",
    "duration_statistic": "The likelihood ratio against a shape of 1.",
    "duration_p_value": "Its p-value.",
    "decisions": "The opportunities to leave that were faced.",
    "leavers": "Those at which someone left.",
}
CURVE = {
    **MODEL,
    "period": "The opportunities faced so far.",
    "survival": "The share who remain.",
    **LIMITS,
    "residual_lifetime": "The discounted terms still to be paid, just before this renewal.",
    "at_risk": "Those who faced it, in Kaplan-Meier's rows.",
}
MONTH = {
    "month": "The first day of one of 12 months, counted from the as-of day.",
    "ends_on": "The day after its last.",
}
TOTALS = {"subscribers": "Subscribers at its end.", "mrr": "MRR at its end.", "revenue": "Payments in it."}
FORECAST = MONTH | _with_limits(TOTALS | {"renewals": "Renewals in it.", "cumulative_revenue": "Payments so far."})
ASSUMED_SHARE = {"assumed_share": "The share of the payments so far that rests on an assumed rate of renewal."}
ASSUMED = {
    "is_assumed": "The plan has faced no renewal, so its rate is assumed.",
    "is_borrowed": "The assumed rate is that of another plan of the same length.",
}
VALUES = {
    "earned_value": "The margin on past payments, less refunds.",
    "residual_lifetime": "The discounted terms that a subscriber is still expected to pay.",
    "residual_value": "The margin on those terms.",
    "lifetime_value": "Earned and residual value together.",
}
SOURCES = {"existing": "today's subscribers", "new": "newcomers", "reactivated": "those who come back"}

FIT_GRAIN, CURVE_GRAIN = ["plan", "cohort", "model"], ["plan", "cohort", "model", "period"]
SURVIVAL = ["survival", "lower", "upper"]
COHORT_CURVES = [
    Table("cohort_retention_fits", "Each cohort's fits, borrowing from the rest.", FIT_GRAIN, [], False, FIT),
    Table("cohort_retention_curves", "Each cohort's curves.", CURVE_GRAIN, SURVIVAL, False, CURVE),
]
CURVES = [
    Table(
        "retention_fits", "Each model's parameters and measures of fit, per plan and cohort.", FIT_GRAIN, columns=FIT
    ),
    Table("retention_curves", "Survival by period, with its interval.", CURVE_GRAIN, SURVIVAL, columns=CURVE),
]
FINDINGS = [
    Table(
        "cohort_changepoints",
        "The probability that each parameter of a plan's curve breaks at each cohort.",
        ["plan", "parameter", "cohort"],
        ["p_break"],
        columns={
            **PLAN,
            "parameter": "One of churn, spread and shape.",
            "model": MODEL["model"],
            "p_break": "The probability that a new regime starts here.",
            "regime": "The regime's departure from the mean cohort.",
            "effect": "The cohort's own departure.",
            **LIMITS,
        },
    ),
    Table(
        "calendar_effects",
        "What each month added to all cohorts' log-odds of leaving.",
        ["plan", "month"],
        columns={**PLAN, "month": "Its first day.", "effect": "Against the mean month.", **LIMITS},
    ),
    Table(
        "retention_effects",
        "What each covariate adds to the log-odds of leaving.",
        ["plan", "covariate"],
        columns={**PLAN, "covariate": "Its name.", "effect": "Of one unit, on the first period.", **LIMITS},
    ),
]
OUTLOOK = [
    Table(
        "subscriber_forecast",
        "Today's subscribers and their revenue over the next 12 months.",
        ["month"],
        ["assumed_share"],
        columns=FORECAST | ASSUMED_SHARE,
    ),
    Table(
        "plan_forecast", "The 12-month forecast for each plan.", ["plan", "month"], columns=PLAN | FORECAST | ASSUMED
    ),
    Table(
        "subscriber_value",
        "Each subscriber's residual and lifetime value.",
        ["learner_id"],
        ["p_renew"],
        columns={
            **PLAN,
            "period": "The number of the next opportunity to leave.",
            "paid_until": "The end of paid time.",
            "price": "What the next term costs, with seats and add-ons.",
            "mrr": "That price per month. Empty where the plan does not renew.",
            "p_renew": "The chance of the next renewal.",
            **VALUES,
            "assumed_value": "The part of the residual value that rests on an assumed rate of renewal.",
            **ASSUMED,
        },
    ),
    Table(
        "cohort_value",
        "Each cohort's earned, residual and lifetime value.",
        ["cohort"],
        columns={
            "subscribers_ever": "Those who have had a spell.",
            "subscribers": "Those who are in one.",
            **VALUES,
            "assumed_share": "The share of the residual value that rests on an assumed rate of renewal.",
            "lifetime_value_per_subscriber": "Over all who have had a spell.",
        },
    ),
    Table(
        "price_break_even",
        "The loss of subscribers at which a change of a plan's price leaves its margin as it is.",
        ["plan", "price_change"],
        columns={
            **PLAN,
            "price": "Today's mean price of a renewal.",
            "subscribers": "Today's subscribers.",
            "price_change": "As a share: 0.1 is a rise of 10%.",
            "new_price": "The price after it.",
            "break_even_loss": "The share who may leave. Below 0 it is the gain needed; empty if none is enough.",
            "break_even_subscribers": "The subscribers needed at the new price.",
        },
    ),
]
BUSINESS = [
    Table(
        "business_forecast",
        "The whole business over the next 12 months, with newcomers and those who come back.",
        ["month"],
        ["assumed_share"],
        columns={
            **MONTH,
            **_with_limits(TOTALS),
            **{f"{name}_{key}": f"The part of `{name}` from {who}." for name in TOTALS for key, who in SOURCES.items()},
            **ASSUMED_SHARE,
        },
    ),
    Table(
        "conversion_curves",
        "The time from sign-up to the first payment, and from a churn to the next spell.",
        ["kind", "week"],
        ["share", "lower", "upper"],
        columns={
            "kind": "new counts from sign-up, and reactivated from the end of the grace period.",
            "week": "The week of the wait, from 1. The first is half a week on average.",
            "share": "The share who have paid by its end.",
            **LIMITS,
        },
    ),
]
BY_ATTRIBUTE = Table(
    "retention_by_attribute",
    "Conversion, retention and value by what was known at sign-up. Thin groups are drawn towards the rest.",
    ["attribute", "metric", "plan", "value"],
    columns={
        "attribute": "country, program, age or a named attribute.",
        "value": "The group. Numbers with many values are in five bands.",
        "metric": "conversion, revenue (per learner, in 90 days), first_renewal or lifetime_value (of a newcomer).",
        "plan": "The first plan, or all for conversion and revenue.",
        "learners": "Those in the group whose outcome is known.",
        "observed": "Their own mean. Empty for lifetime_value, and under five learners.",
        "estimate": "The group's expected figure.",
        **LIMITS,
    },
)
BY_COURSE = Table(
    "course_retention",
    "Which courses go with a first renewal, among subscribers who are otherwise alike. It shows no cause.",
    ["course"],
    columns={
        "course": "The course, or else the item's top folder, or else the item.",
        "learners": "Subscribers who had begun it by the 14th day of their first term.",
        "renewed": "The share of them who renewed.",
        "difference": "How much more often they renewed than like subscribers who took another course.",
        **LIMITS,
    },
)
SNAPSHOTS = Table(
    "retention_snapshots",
    "The curve's chance of leaving at the next opportunity, as known on each snapshot day.",
    ["learner_id", "day"],
    ["curve_hazard"],
    is_output=False,
    columns={
        "day": "The morning.",
        "unit": MODEL["unit"],
        "period": "The number of the next opportunity to leave.",
        "curve_hazard": "Empty where the plan had no decision yet.",
    },
)
