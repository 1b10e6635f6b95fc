"""The currency of a contract, from its own column or from a symbol in its price."""

from learnloop.settings.currencies import SYMBOLS
from learnloop.util.database import literal

# Any price has been read as a number by now, so three letters in it are a currency's code.
MARK = r"[A-Z]{0,2}[$€£¥￥₹₩₽₺₪]|[A-Z]{3}|KR\.?|ZŁ"


def currency_sql(currency: str, price: str, written_price: str) -> str:
    """SQL for a code such as EUR, or for a symbol that several currencies share."""
    in_price = f"case when {price} is not null then regexp_extract(upper({written_price}::varchar), '{MARK}') end"
    mark = f"nullif(coalesce(upper({currency}), {in_price}), '')"
    codes = " ".join(f"when {literal(symbol)} then {literal(code)}" for symbol, code in SYMBOLS.items())
    return f"case {mark} {codes} else {mark} end"
