"""The tables that the area `churn` publishes."""

from learnloop.steps import Table

REASONS = "Up to three facts that push the probability above or below the usual one, in words."

SUBSCRIBER_RISK = Table(
    "subscriber_risk",
    "The risks of each learner in an undecided spell, with reasons and the revenue at risk.",
    ["learner_id"],
    ["p_leave_30d", "p_gone_30d", "p_not_renew"],
    columns={
        "plan": "The plan of the current term.",
        "paid_until": "The day on which the paid time ends. Empty while it is open-ended.",
        "has_asked_to_cancel": "Whether a request to cancel has been made.",
        "is_in_grace": "Whether the paid time has run out, and the grace period has not.",
        "p_leave_30d": "The probability of churn dated in the 30 days from the as-of day.",
        "p_gone_30d": "The same, plus the probability that a term in its grace period has already lapsed.",
        "p_not_renew": "The probability of not renewing when the paid time ends. Empty if the term does not renew.",
        "revenue_at_risk": "The price that would be lost, times the probability of losing it.",
        "reasons": REASONS,
    },
)
TRIAL_CONVERSION = Table(
    "trial_conversion",
    "The chance that each running trial converts.",
    ["learner_id"],
    ["p_convert"],
    columns={
        "p_convert": "The probability of paying by the end of the grace period after the trial.",
        "reasons": REASONS,
        "trial_ends_on": "The first day after the trial.",
    },
)
NEW_LEARNER_RISK = Table(
    "new_learner_risk",
    "The risk of each sign-up of the last 7 days.",
    ["learner_id"],
    ["p_churn"],
    columns={
        "p_churn": "The probability of no activity on days 8 to 14.",
        "reasons": REASONS,
        "learner_type": "The type that the first days suggest. Empty without types or networks.",
        "days_observed": "The days since sign-up, from 1 to 7.",
    },
)
