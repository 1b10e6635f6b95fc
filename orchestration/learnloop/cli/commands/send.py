from argparse import Namespace
from datetime import UTC, datetime
from functools import partial

from learnloop.home import Home
from learnloop.mail.deliver import Delivery
from learnloop.mail.sending import send_due
from learnloop.upkeep.consent import read_before_sending

OUTCOMES = {
    "withdrawn": "Left out {:,}, since the newest data no longer allows them.",
    "deferred": "The server put off {:,}, to be tried again.",
    "bounced": "The server refused the address of {:,}, which gets no more mail.",
    "unsendable": "The server cannot take the address of {:,}, which is not ASCII.",
}


def main(options: Namespace) -> int:
    home = Home(options.home)
    settings = home.settings(options.overrides, options.config)
    delivery = Delivery(home, settings, clock=partial(datetime.now, UTC))
    outcomes = send_due(delivery, partial(read_before_sending, home, settings))
    print(f"Sent {outcomes['sent']}. {outcomes['waiting']} are not due yet.")
    for outcome, line in OUTCOMES.items():
        if outcomes[outcome]:
            print(line.format(outcomes[outcome]))
    if outcomes["sent"] and not settings.outreach.postal_address:
        print("The messages have no postal address, which many countries require, so set outreach.postal_address.")
    return 0
