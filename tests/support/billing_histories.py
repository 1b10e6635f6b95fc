"""Random billing histories, their MRR by a plain count, and the forms in which systems export them."""

import random
from dataclasses import dataclass, field
from datetime import date, timedelta

import polars as pl
from dateutil.relativedelta import relativedelta

AS_OF, FIRST_DAY, GRACE, DAY = date(2025, 7, 10), date(2024, 6, 1), timedelta(14), timedelta(1)
RATES = {"USD": 1, "EUR": 1.1, "JPY": 0.007}
CYCLES = [("week", 1), ("week", 2), ("month", 1), ("month", 1), ("month", 1), ("month", 3), ("year", 1)]
EVENTS = ["rise", "seats", "late", "pause", "free", "moved", "refund"]


@dataclass
class Term:
    starts: date
    ends: date
    price: float
    months: float
    """What the price is for."""
    is_top_up: bool = False
    purchased: date | None = None


@dataclass
class Subscription:
    learner: str
    id: str
    interval: str
    count: int
    currency: str
    signed: date
    """Before the first term, where there is a trial."""
    terms: list[Term] = field(default_factory=list)
    pauses: list[tuple[date, date]] = field(default_factory=list)
    refunds: list[tuple[date, float]] = field(default_factory=list)
    events: set[str] = field(default_factory=set)

    @property
    def plan(self):
        """One name for several lengths."""
        return "base" if self.id.endswith("a") else "extra"

    @property
    def cycle(self):
        return relativedelta(**{f"{self.interval}s": self.count})

    @property
    def months(self):
        return self.count * {"week": 7 / 30.4375, "month": 1, "year": 12}[self.interval]

    def mrr(self, day):
        if any(start <= day < end for start, end in self.pauses):
            return 0
        running = [term for term in self.terms if term.starts <= day < term.ends]
        ended = max((term.ends for term in self.terms if term.ends <= day), default=None)
        if ended and not running:
            renewed = min((term.starts for term in self.terms if term.starts > day), default=AS_OF)
            running = [term for term in self.terms if term.ends == ended and renewed <= ended + GRACE]
        return RATES[self.currency] * sum(term.price / term.months for term in running)


def histories(seed, learners):
    """Each learner has a subscription, and some an add-on to it or a return after it."""
    rng = random.Random(seed)
    for number in range(learners):
        yield (first := _subscription(rng, f"{number}", "a", FIRST_DAY + rng.randrange(380) * DAY, 40))
        last = [term for term in first.terms if not term.is_top_up and term.starts < AS_OF][-1]
        start, kind = first.terms[0].starts, rng.random()
        if kind < 0.3 and start < last.starts and not first.pauses:
            yield _subscription(rng, f"{number}", "b", start + rng.randrange((last.starts - start).days) * DAY, 3, True)
        elif kind < 0.6 and not first.pauses and last.ends + 60 * DAY < AS_OF:
            yield _subscription(rng, f"{number}", "b", last.ends + rng.randint(15, 40) * DAY, 40)


def _subscription(rng, learner, letter, signed, monthly_price, is_addon=False):
    made = Subscription(learner, learner + letter, *rng.choice(CYCLES), rng.choice(list(RATES)), signed)
    start = signed if is_addon or letter == "b" else signed + rng.choice([0, 0, 7, 14]) * DAY
    price = round(monthly_price * made.months / RATES[made.currency], 2)
    anchor, count, event = start, 0, None
    for _ in range(rng.randint(1, 14)):
        if start >= AS_OF:
            if start < AS_OF + GRACE and event is None and not made.events:
                made.terms.append(
                    Term(start, anchor + made.cycle * (count + 1), price, made.months, purchased=AS_OF - DAY)
                )
            break
        count += 1
        term = Term(start, anchor + made.cycle * count, 0 if event == "free" else price, made.months)
        if event == "moved":
            term.ends = anchor = start + 12 * DAY
            count = 0
        made.terms.append(term)
        start = term.ends
        is_eventful = event is None and made.interval != "week" and not is_addon and rng.random() < 0.35
        event = rng.choice(EVENTS) if is_eventful else None
        made.events |= {event} - {None}
        if event == "rise":
            price = round(price * 1.25, 2)
        elif event == "seats" and (day := term.starts + 10 * DAY) < AS_OF:
            months = (term.ends - day).days / 30.4375
            made.terms.append(Term(day, term.ends, round(price * months / made.months, 2), months, is_top_up=True))
            price *= 2
        elif event == "refund" and term.starts + 2 * DAY < AS_OF:
            made.refunds.append((term.starts + 2 * DAY, term.price / 2))
        elif event in ("late", "pause"):
            anchor, count = start + (9 if event == "late" else 50) * DAY, 0
            made.pauses += [(start, anchor)] if event == "pause" else []
            start = anchor
    if made.pauses and made.pauses[-1][0] == made.terms[-1].ends and made.pauses[-1][1] < AS_OF:
        made.pauses.pop()
    return made


def as_terms(subscription, has_id=True):
    """A row per payment, with the last second of the term as its end."""
    own = _common(subscription) | {"subscription_id": subscription.id if has_id else None}
    first = subscription.terms[0].starts
    if subscription.signed < first:
        yield own | {"starts_at": subscription.signed, "ends_at": str(first), "price": 0.0}
    for term in subscription.terms:
        ends = f"{term.ends - DAY} 23:59:59"
        yield own | {"starts_at": term.starts, "ends_at": ends, "price": term.price, "purchased_at": term.purchased}
    yield from _refunds(subscription, own)


def as_subscriptions(subscription):
    """A row per stretch at one price and billing day."""
    own, rows = _common(subscription) | {"subscription_id": subscription.id}, []
    cycle = {"billing_days": 7 * subscription.count}
    if subscription.interval != "week":
        cycle = {"billing_months": subscription.months}
    count = 0
    for term in subscription.terms:
        dates = {"starts_at": term.starts, "ends_at": str(term.ends), "price": term.price}
        if term.is_top_up:
            yield own | dates
        elif rows and rows[-1]["price"] == term.price and _continues(rows[-1], term, subscription.cycle * count):
            rows[-1]["ends_at"], count = str(term.ends), count + 1
        else:
            rows.append(own | cycle | dates | {"purchased_at": term.purchased})
            count = 1
    yield from rows
    yield from _refunds(subscription, own)


def _continues(row, term, elapsed):
    return row["ends_at"] == str(term.starts) and row["starts_at"] + elapsed == term.starts and not term.purchased


def as_stripe_invoices(subscription):
    own = {"Customer": subscription.learner, "Subscription": subscription.id, "Currency": subscription.currency.lower()}
    first = subscription.terms[0].starts
    trial = [Term(subscription.signed, first, 0, 1)] if subscription.signed < first else []
    last = subscription.terms[-1].ends
    failed = Term(last, last + subscription.cycle, 99, 1)
    for term in [*trial, *subscription.terms, failed]:
        yield own | {
            "Status": "uncollectible" if term is failed else "paid",
            "Total": round(term.price * 1.2, 4),
            "Tax": round(term.price * 0.2, 4),
            "Paid At (UTC)": f"{term.purchased or term.starts} 11:00",
            "Period End (UTC)": f"{term.starts} 10:00",
            "Minimum Line Item Period Start (UTC)": f"{term.starts} 10:00",
            "Maximum Line Item Period End (UTC)": f"{term.ends} 10:00",
        }


def as_stripe_subscription(subscription, day):
    """Its row in the export of that morning, if it has one. It can show no event but a change of price."""
    if subscription.signed >= day:
        return None
    first, begun = subscription.terms[0], [term for term in subscription.terms if term.starts < day]
    period = begun[-1] if begun else Term(subscription.signed, first.starts, first.price, 1)
    has_ended, has_trial = period.ends < day, subscription.signed < first.starts
    return {
        "id": subscription.id,
        "Customer ID": subscription.learner,
        "Plan": subscription.plan,
        "Quantity": 2,
        "Currency": subscription.currency.lower(),
        "Interval": subscription.interval,
        "Interval Count": subscription.count,
        "Amount": round(period.price / 2, 4),
        "Status": "canceled" if has_ended else "active" if begun else "trialing",
        "Start Date (UTC)": f"{subscription.signed} 10:00",
        "Current Period Start (UTC)": f"{period.starts} 10:00",
        "Current Period End (UTC)": f"{period.ends} 10:00",
        "Trial End (UTC)": f"{first.starts} 10:00" if has_trial else None,
        "Ended At (UTC)": f"{period.ends} 10:00" if has_ended else None,
    }


def as_csv(rows):
    return pl.DataFrame([row for row in rows if row], infer_schema_length=None).write_csv()


def _common(subscription):
    return {"learner_id": subscription.learner, "plan": subscription.plan, "currency": subscription.currency}


def _refunds(subscription, own):
    return (own | {"starts_at": day, "price": -amount} for day, amount in subscription.refunds)
