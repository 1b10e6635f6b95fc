from argparse import Namespace
from datetime import UTC, datetime

from learnloop.home import Home
from learnloop.mail.deliver import send_due


def main(options: Namespace) -> int:
    home = Home(options.home)
    outcomes = send_due(home, home.settings(options.overrides, options.config), datetime.now(UTC))
    print(f"Sent {outcomes['sent']}. {outcomes['waiting']} are not due yet.")
    if outcomes["deferred"] or outcomes["refused"]:
        print(f"The server put off {outcomes['deferred']}, to be tried again, and refused {outcomes['refused']}.")
    return 0
