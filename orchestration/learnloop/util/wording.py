"""Names, numbers and reasons as words."""

from datetime import date


def words(name: str) -> str:
    return name.replace("_", " ")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def chance(probability: float) -> str:
    """Rounding must not make a chance look like a certainty."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def money(amount: float, currency: str | None) -> str:
    """Small amounts keep their cents."""
    digits = f"{amount:,.2f}" if 0 < abs(amount) < 10 else f"{amount:,.0f}"
    return f"{digits} {currency}" if currency else digits


def day(when: date) -> str:
    return f"{when.day} {when:%B %Y}"
