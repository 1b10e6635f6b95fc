import sys
from argparse import Namespace

from learnloop.home import Home
from learnloop.home.status import read_statuses
from learnloop.monitoring.alerts import send_alerts, send_test_alert, settings_or_defaults
from learnloop.monitoring.health import check_health
from learnloop.upkeep.damage import refuse_damaged_records
from learnloop.util.clock import ago
from learnloop.util.errors import UserError
from learnloop.util.terminal import show
from learnloop.util.wording import sentence


def main(options: Namespace) -> int:
    home = Home(options.home)
    if options.test_alert:
        faults = send_test_alert(home)
        show(faults or ["The test alert was sent."])
        return int(bool(faults))

    home.data()
    wrong = []
    try:
        settings = home.settings(options.overrides, options.config)
        refuse_damaged_records(home)
    except UserError as error:
        settings = settings_or_defaults(home)
        wrong.append(str(error))
    health = check_health(home, settings)
    wrong += [line for problem in health.problems for line in problem.lines]

    lines = [health.age]
    if run := health.runs.last:
        lines += [f"A run is going, which began {ago(run.started_at)}."] if health.is_running else []
        withheld = (each for each in read_statuses(home) if each.redacted_reason and each.started_at >= run.started_at)
        wrong += [f"{status.title}, in full: {status.reason}" for status in withheld if status.state == "failed"]
    lines += [f"Let through: {sentence(doubt)}" for doubt in health.runs.doubts]
    is_well = not wrong and health.runs.last_good is not None
    show([*lines, *wrong, *(["Nothing is wrong."] if is_well else [])])
    undelivered = send_alerts(home) if options.alert else []
    show(undelivered, sys.stderr)
    return int(not is_well or bool(undelivered))
