"""Prices that cannot be added up until the user says more."""

import duckdb

from learnloop.settings import Settings
from learnloop.settings.currencies import meaning
from learnloop.util.errors import UserError
from learnloop.util.terminal import printable

FOR_LIFE = r"(?i)life.?(time|long)|forever|perpetual"


def refuse_unclear_prices(db: duckdb.DuckDBPyConnection, contracts: str, settings: Settings) -> None:
    """Raise UserError with every question that the rows of `contracts`, an SQL relation, leave open."""
    if questions := [*_missing_rates(db, contracts, settings), *_missing_cycles(db, contracts)]:
        raise UserError(printable(" ".join(questions)))


def _missing_rates(db: duckdb.DuckDBPyConnection, contracts: str, settings: Settings) -> list[str]:
    marks = db.execute(f"select currency from {contracts} where price <> 0 group by 1 order by count(*) desc, 1")
    own, rates = settings.currency, settings.exchange_rates
    found = list(dict.fromkeys(meaning(mark, own, rates) for (mark,) in marks.fetchall() if mark))
    if not found:
        return []
    own = own or found[0]
    if not (missing := [code for code in found if code != own and code not in rates]):
        return []
    example = ", ".join(f"{code} = ..." for code in missing[:8])
    return [
        f'The prices in contracts are in {", ".join(found[:9])}, so set currency = "{own}" and '
        f"exchange_rates = {{ {example} }}, where each rate is what one unit is worth in {own}."
    ]


def _missing_cycles(db: duckdb.DuckDBPyConnection, contracts: str) -> list[str]:
    [(rows, plan)] = db.execute(f"""
        select count(*), mode(plan order by plan) from {contracts}
        where price > 0 and renews is not false and not regexp_matches(plan, '{FOR_LIFE}')
            and ends_at is null and billing_months is null and billing_days is null""").fetchall()
    if not rows:
        return []
    return [
        f"Nothing says how often the plan {plan} is billed: contracts has a price but no ends_at in {rows:,} of its "
        "rows, so give those billing_months or billing_days, or renews = false if they are paid once."
    ]
