"""Tells the operator of each problem once, and once more when all is well again."""

import logging
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

from learnloop.home import Home
from learnloop.monitoring.health import Health, check_health
from learnloop.settings import Settings
from learnloop.util.digests import digest
from learnloop.util.errors import UserError
from learnloop.util.files import write_if_changed

if TYPE_CHECKING:
    from apprise import Apprise

# The addresses hold tokens and passwords, so they are no setting and are never shown.
ALERT_URLS = "LEARNLOOP_ALERT_URLS"
TOLD = TypeAdapter(dict[str, list[str]])
"""For the hash of each address, the keys of the problems that it was told of since its last recovery."""
TITLES = {
    "failed": "a run failed",
    "stopped": "a run was stopped by its input",
    "overdue": "a run is overdue",
    "stale": "the data has stopped coming",
}


def send_alerts(home: Home) -> list[str]:
    """Returns a warning for each address that could not be told. The next call tries it again."""
    if not (addresses := os.environ.get(ALERT_URLS, "").split()):
        return []
    warnings, path = [], home.root / "alerts.json"
    with home.lock("alerts"):
        health, told = check_health(home, settings_or_defaults(home)), {}
        with suppress(FileNotFoundError, ValidationError):
            told = TOLD.validate_json(path.read_bytes())
        for number, address in enumerate(addresses, 1):
            if fault := _tell(address, home, health, told.setdefault(digest(address), [])):
                warnings.append(f"Address {number} of {ALERT_URLS} {fault}.")
            write_if_changed(path, TOLD.dump_json(told).decode())
    return warnings


def send_test_alert(home: Home) -> list[str]:
    """Returns a warning for each address that could not be told."""
    if not (addresses := os.environ.get(ALERT_URLS, "").split()):
        raise UserError(f"There is no address to send alerts to, so set {ALERT_URLS}.")
    faults = [_send(address, home, "a test", ["Alerts will arrive here."], "info") for address in addresses]
    return [f"Address {number} of {ALERT_URLS} {fault}." for number, fault in enumerate(faults, 1) if fault]


def settings_or_defaults(home: Home) -> Settings:
    """A mistake in the settings is one of the things to be told of."""
    with suppress(UserError):
        return home.settings()
    return Settings()


def _tell(address: str, home: Home, health: Health, told: list[str]) -> str | None:
    """Bring one address up to date, and `told` with it. Returns why that failed, if it did."""
    news = [problem for problem in health.problems if problem.is_news]
    for problem in news:
        if problem.key not in told:
            if fault := _send(address, home, TITLES[problem.kind], [*problem.lines, health.age], "failure"):
                return fault
            told.append(problem.key)
    if told and not news and health.runs.why_not_to_act() is None:
        if fault := _send(address, home, "recovered", [health.age], "success"):
            return fault
        told.clear()
    return None


def _send(address: str, home: Home, title: str, lines: list[str], kind: str) -> str | None:
    if not (service := _service(address)):
        return "is not one that Apprise knows"
    body = "\n".join([*lines, f"Home: {home.root}"])
    # Saying that it is text makes Apprise escape it for services that take markup.
    is_sent = service.notify(body, f"learnloop: {title}", notify_type=kind, body_format="text")
    return None if is_sent else "did not take the alert"


def _service(address: str) -> "Apprise":
    # Its plugins take most of a second to load, which a night with nothing to tell need not spend.
    from apprise import Apprise

    # Its log lines quote the address.
    logging.getLogger("apprise").disabled = True
    return Apprise(address)
