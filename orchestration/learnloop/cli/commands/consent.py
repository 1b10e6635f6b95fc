from argparse import Namespace

import polars as pl

from learnloop.home import Home
from learnloop.mail.consent import known_keys
from learnloop.mail.keys import TOKEN, Keys
from learnloop.mail.outbox import withdraw_refused
from learnloop.mail.refusals import updating_refusals
from learnloop.util.errors import UserError
from learnloop.util.ids import canonical_id
from learnloop.util.terminal import show
from learnloop.util.wording import words
from learnloop_ml.outreach.mailboxes import ADDRESS


def main(options: Namespace) -> int:
    """Those who can be found are dealt with, even if others cannot."""
    home = Home(options.home)
    home.data()
    known, lines, unknown = known_keys(home), [], []
    with updating_refusals(home) as refusals:
        for who in options.who:
            keys = _keys_of(who.strip(), refusals.keys, known)
            if keys.is_empty():
                unknown.append(who)
                continue
            if options.action == "refuse":
                refusals.add(keys.to_frame().with_columns(cause=pl.lit("operator")))
            elif options.action == "lift":
                refusals.lift(pl.col("key").is_in(keys.implode()))
            causes = sorted(set(refusals.standing().join(keys.to_frame(), on="key")["cause"]))
            lines.append(f"{who}: " + (f"refused ({words(', '.join(causes))})" if causes else "no refusal on record"))
    withdraw_refused(home, refusals)
    show(lines)
    if unknown:
        raise UserError(f"No address, learner or unsubscribe token of this home: {', '.join(unknown)}.")
    return 0


def _keys_of(who: str, keys: Keys, known: pl.DataFrame) -> pl.Series:
    """The key of the mailbox that `who` stands for, and those of the learners who read it."""
    mailboxes = known.filter(learner_id=canonical_id(who))["key"].to_list()
    if TOKEN.fullmatch(who.lower()) and (key := keys.key_in(who.lower())):
        mailboxes.append(key)
    if pl.Series([who]).str.contains(f"^{ADDRESS}$").item():
        mailboxes += keys.of_mailboxes(pl.Series([who.lower()])).to_list()
    learners = known.filter(pl.col("key").is_in(mailboxes))["learner_id"]
    return pl.concat([pl.Series("key", mailboxes, pl.String), keys.of_learners(learners)])
