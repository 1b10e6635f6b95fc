"""Who reads the messages about each learner."""

import polars as pl

from learnloop_ml.outreach.settings import OutreachSettings

# One plain address: nothing that a mail header could read as a list, a comment or a new line.
ADDRESS = r"""[^\s\p{C}@,;:<>()\[\]"\\]+@[\w-]+(?:\.[\w-]+)+"""
LONGEST_ADDRESS = 254
"""In bytes (RFC 5321)."""
RECIPIENT = pl.col("contact_email").str.strip_chars().str.to_lowercase().replace("", None)
PLACEHOLDER = (
    r"(?i)^[\W_]*(0*|0\.0|-1|x+|n/?a|nan|nil|no|none|null|false|unknown|undefined|unassigned|unspecified|missing"
    r"|default|empty|blank|other|pending|tb[acd]"
    r"|(no|not)[ _-]?(household|family|set|known|available|applicable))[\W_]*$"
)


def is_placeholder(settings: OutreachSettings) -> pl.Expr:
    """Whether `household_id` stands for no household, by its wording or by how many learners have it."""
    household = pl.col("household_id")
    is_too_large = pl.col("learner_id").n_unique().over(household) > settings.largest_household
    return household.is_not_null() & (household.str.contains(PLACEHOLDER) | is_too_large)


def with_mailboxes(learners: pl.DataFrame, settings: OutreachSettings) -> pl.DataFrame:
    """Add `recipient`, `has_address` and `mailbox` to `learner_id`, `household_id` and `contact_email`.

    Learners with one mailbox share messages, caps and refusals. It is their address or, where the team's CRM keeps the
    addresses, their household. A placeholder in `household_id` is blanked.
    """
    is_address = RECIPIENT.str.contains(f"^{ADDRESS}$") & (RECIPIENT.str.len_bytes() <= LONGEST_ADDRESS)
    return learners.with_columns(
        recipient=RECIPIENT,
        has_address=is_address.fill_null(False),
        household_id=pl.when(~is_placeholder(settings)).then("household_id"),
    ).with_columns(
        mailbox=pl.coalesce(
            pl.when("has_address").then("recipient"),
            "household " + pl.col("household_id"),
            "learner " + pl.col("learner_id"),
        )
    )
