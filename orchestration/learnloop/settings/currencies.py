"""Currencies, and the symbols that stand for them."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import StringConstraints

Currency = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{3}$", to_upper=True)]

SYMBOLS = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "₪": "ILS", "ZŁ": "PLN"}
SYMBOLS |= {"US$": "USD", "A$": "AUD", "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "NZ$": "NZD", "HK$": "HKD"}
SYMBOLS |= {"S$": "SGD", "NT$": "TWD", "R$": "BRL", "MX$": "MXN", "JP¥": "JPY", "CN¥": "CNY", "￥": "¥", "KR.": "KR"}
SHARED_SYMBOLS = {
    "$": ["USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP"],
    "¥": ["JPY", "CNY"],
    "KR": ["SEK", "NOK", "DKK", "ISK"],
}
USUAL_MEANINGS = {"$": "USD", "¥": "JPY"}


def meaning(mark: str, currency: str | None, rates: Mapping[str, float]) -> str:
    """The currency behind a code or a shared symbol: the report's own if it can be, and otherwise the usual one."""
    family = SHARED_SYMBOLS.get(mark, [])
    if currency and currency in family:
        return currency
    with_rates = [code for code in family if code in rates]
    if mark != "$" and len(with_rates) == 1:
        return with_rates[0]
    return USUAL_MEANINGS.get(mark, mark)


def rates_by_mark(currency: str | None, rates: Mapping[str, float]) -> dict[str, float]:
    """The rate for each foreign currency, under every mark that a raw table may have for it."""
    meanings = {mark: meaning(mark, currency, rates) for mark in [*rates, *SHARED_SYMBOLS]}
    return {mark: rates[code] for mark, code in meanings.items() if code in rates and code != currency}
