"""What each column of the input tables means, as Dagster shows it on the raw assets. Times there are in UTC."""

COMMON = {
    "learner_id": "The learner's id. One that is an e-mail address is in lower case.",
    "content_id": "The item's id.",
    "course": "The course's id or name, spelt alike in content and enrolments.",
    "plan": "The plan's name.",
    "subscription_id": "Tells apart a learner's subscriptions that run side by side.",
    "billing_months": "The length of each term in months.",
    "has_time": "False where the input gave a date alone.",
}
BY_TABLE = {
    "learners": {
        "signed_up_at": "When the account was made.",
        "household_id": "Shared by learners who have one parent or payer.",
        "birth_date": "The day of birth.",
        "age": "The age at sign-up, where there is no birth date.",
        "program": "The learner's level or track.",
        "country": "The learner's country.",
        "timezone": "The zone whose days are the learner's days.",
        "trial_ends_at": "When the free trial ends.",
        "contact_email": "The address for messages, which may be a parent's.",
        "contact_allowed": "Whether messages may be sent. An unreadable answer is false.",
        "is_staff": "Never true here, since staff are left out of every table.",
        "display_name": "The name that the work list and learner pages show.",
    },
    "contracts": {
        "starts_at": "When the term or subscription begins.",
        "ends_at": "When it ends, exclusive. Empty while it is open-ended.",
        "price": "What the whole term cost. A negative price is a refund.",
        "renews": "False for a fixed term. Empty means true.",
        "auto_renew": "Whether it renews unless it is cancelled.",
        "cancel_requested_at": "When the learner asked to cancel.",
        "ended_at": "When it was stopped early.",
        "billing_days": "The length of each term in days, where that is not whole months.",
        "currency": "The currency of the price.",
        "purchased_at": "When it was bought, which may be before it begins.",
        "period_starts_at": "When the period that the export shows as current began.",
        "trial_starts_at": "When its free trial began.",
        "trial_ends_at": "When its free trial ends.",
        "unapplied_coupon": "A coupon whose discount is not in the price.",
    },
    "pauses": {"starts_at": "When the pause begins.", "ends_at": "When it ends. Empty while it lasts."},
    "sessions": {
        "started_at": "When the session began.",
        "ended_at": "When it ended.",
        "completed": "Whether the learner finished it.",
        "played_game": "Whether the learner played a game in it.",
        "score": "The learner's score.",
        "mood": "The mood that the learner reported.",
        "difficulty": "How hard it was.",
    },
    "launches": {
        "launched_at": "When the item was opened.",
        "duration_seconds": "The time spent on it.",
        "completed": "Whether the learner finished it.",
    },
    "content": {
        "title": "The item's title.",
        "folder": "Its place in the catalogue, as a path such as maths/fractions.",
        "kind": "Its type, such as video or quiz.",
        "url": "The link to it.",
        "published_at": "When it became available.",
        "retired_at": "When it stops being offered.",
        "course": "The course that it is in. An item has a row for each of its courses.",
        "position": "Its place in the order of its course or folder.",
        "min_age": "The lowest age to which it is offered.",
        "max_age": "The highest age to which it is offered.",
    },
    "enrolments": {"starts_at": "When the learner joined the course.", "ends_at": "When they left it, or it ends."},
    "offers": {
        "price": "The price on offer.",
        "starts_at": "When the offer begins.",
        "ends_at": "When it ends.",
        "is_promotion": "Whether it is a passing discount.",
    },
    "links": {"other_id": "The friend's id.", "created_at": "When the two were linked."},
    "messages": {
        "sent_at": "When the message was sent.",
        "message_id": "The message's id.",
        "opened_at": "When it was first opened.",
        "clicked_at": "When a link in it was first followed.",
        "reason": "Why it was sent.",
        "bounced_at": "When it bounced.",
        "unsubscribed_at": "When its reader unsubscribed.",
    },
    "assignments": {
        "experiment": "The experiment's name.",
        "variant": "The learner's arm. The one called control is the baseline.",
        "assigned_at": "When the learner was put in it.",
    },
    "erasures": {"learner_id": "A salted hash of the erased learner's id."},
}


def column_descriptions(table: str) -> dict[str, str]:
    """By column. A team's own table gets those of the columns that every table shares."""
    return COMMON | BY_TABLE.get(table, {})
