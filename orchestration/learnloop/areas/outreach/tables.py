"""The tables that the area `outreach` writes."""

from learnloop.steps import Table

MESSAGE = {
    "message_id": "The message's id, which siblings share. It stays the same until the message is sent or expires.",
    "recipient": "The address, in lower case. Empty where the data has none.",
    "send_at": "When to send, in UTC.",
}
CONTACT = MESSAGE | {
    "reason": "trial_ending, renewal_at_risk, new_learner_at_risk or fading_engagement.",
    "priority": "The message's place by what is at stake for all its learners; 1 is first.",
    "risk": "The chance of what the message would prevent: no purchase, no renewal, a drop-out or an idle week.",
    "value_at_stake": "The part of the learner's next payment that is in play. Without prices a payment counts as 1.",
    "local_send_at": "When to send, in the learner's zone.",
    "timezone": "The learner's zone.",
    "audience": "Who reads it: a parent, the learner, or shared where it may be any of several learners.",
    "display_name": "The learner's name, where the mapping gives one.",
}
ITEM = {"content_id": "id", "title": "title, cut short", "url": "link", "reason": "reason for being chosen"}

CONTACT_PLAN = Table(
    "contact_plan",
    "One row per learner with a reason to be contacted: their message, or why there is none.",
    ["learner_id"],
    columns=CONTACT
    | {
        "deadline": "The first day on which the reason no longer holds.",
        "arm": "treatment, or holdout for a household that is never contacted.",
        "suppression": "Why there is no message.",
        "recommendations": "The items offered, best first, each with its reason and its strength in the three groups.",
        "mailbox": "What siblings share messages, caps and refusals by: the address, or without one the household.",
        "household": "A hash of the unit whose arm was drawn.",
        "is_qualified": "Nothing but the arm, the pause and the caps stands between the learner and a message.",
        "weight": "How many learners this one stands for, where only a share of their kind is contacted.",
        "send_time_arm": "personal or usual, in the test of send times.",
        "items_arm": "personal or popular, in the test of recommendations.",
        "recent_messages": "The messages that the mailbox had in the last 7 days.",
        "siblings": "How many other learners have the same reader.",
        "told_apart_by": "The column by which the message says which of them it is about.",
        "birth_order": "1 for the eldest child at the address, where their ages settle it.",
        "program": "The learner's program.",
        "country": "The learner's country, by which a template can choose a language.",
        "signed_up_on": "The day of sign-up.",
        "auto_renew": "Whether the present term renews by itself, where the data says.",
    },
)
CRM_MESSAGES = Table(
    "crm_messages",
    "One row per learner with a message, in flat fields for a CRM.",
    ["learner_id"],
    has_csv=True,
    columns=CONTACT
    | {
        "expires_on": "The day from which the message must not be sent.",
        "last_day": "The last day of the trial or of paid time, where that is the reason.",
    }
    | {
        f"item_{place}_{name}": f"Item {place}'s {meaning}." for place in range(1, 11) for name, meaning in ITEM.items()
    },
)
OUTBOX = Table(
    "outbox",
    "One row per planned message.",
    ["message_id"],
    columns=MESSAGE | {"learner_ids": "The learners whom it is about, between spaces.", "subject": "Its subject."},
)
CAMPAIGN_RATES = Table(
    "campaign_rates",
    "One row per rate of opening or clicking, beside its benchmark.",
    ["measure"],
    ["rate"],
    columns={
        "measure": "open_rate, click_through_rate or click_to_open_rate of people, or scanner_click_rate.",
        "rate": "The share of messages.",
        "lower": "The lower end of its 95% Wilson interval.",
        "upper": "The upper end of that interval.",
        "messages": "How many messages it is a share of.",
        "benchmark": "The median in education (Silverpop 2014).",
    },
)
