"""Currencies, open questions about prices, and Stripe's exports."""

from datetime import date

import pytest

from learnloop.cli.main import main
from learnloop.intake.survey import survey
from learnloop.settings.currencies import rates_by_mark
from learnloop.util.errors import UserError
from learnloop.util.shipped import EXAMPLES

STRIPE = (EXAMPLES / "stripe.toml").read_text()
HEADER = "learner_id,plan,starts_at,price,billing_months,currency\n"
SUBSCRIPTIONS = (
    "id,Customer ID,Plan,Interval,Amount,Status,Start Date (UTC),Current Period Start (UTC),Current Period End (UTC)\n"
)
INVOICE = """\
Customer,Subscription,Status,Total,Period End (UTC),Minimum Line Item Period Start (UTC),\
Maximum Line Item Period End (UTC)
a,s,paid,12.00,2025-02-01 10:00,2025-01-20 08:00,2025-03-01 10:00
a,s,open,10.00,2025-03-01 10:00,2025-03-01 10:00,2025-04-01 10:00
a,,paid,50.00,2025-03-02 10:00,2025-03-02 10:00,2025-03-02 10:00
"""


def look(site):
    return survey(site.home.raw, site.home.root, site.settings, date(2025, 7, 10))


def priced(*prices):
    return {"contracts.csv": HEADER + "".join(f"{at},p,2025-01-05,{each}\n" for at, each in enumerate(prices))}


def test_a_symbol_or_a_code_in_a_price_is_its_currency(site):
    site.load(priced("$10.00,1,", "€9.00,1,", "9 chf,1,", "R$ 30,1,", "$10,1,cad", "10,1,£", "n/a,1,", "10,1,"))
    assert site.raw("contracts")["currency"].to_list() == ["$", "EUR", "CHF", "BRL", "CAD", "GBP", None, None]


def test_several_currencies_stop_the_run_until_they_have_rates(site):
    site.load(priced("$10,1,", "10,1,usd", "¥1500,1,", "€9,1,"))
    with pytest.raises(UserError, match=r'currency = "USD" and exchange_rates = \{ EUR = ..., JPY = ... \}'):
        look(site)
    with pytest.raises(UserError, match=r"exchange_rates = \{ JPY = ... \}"):
        look(site.load(toml='currency = "usd"\nexchange_rates = { eur = 1.1 }'))
    assert look(site.load(toml='currency = "USD"\nexchange_rates = { EUR = 1.1, JPY = 0.007 }')).rows["contracts"] == 4


def test_a_shared_symbol_is_the_reports_own_currency_where_it_can_be():
    assert rates_by_mark("CAD", {"USD": 1.4}) == {"USD": 1.4}
    assert rates_by_mark("EUR", {"USD": 0.9, "CNY": 0.1}) == {"USD": 0.9, "$": 0.9, "CNY": 0.1, "¥": 0.1}


def test_a_price_with_no_end_and_no_cycle_stops_the_run(site):
    with pytest.raises(UserError, match=r"how often the plan p is billed.*billing_months"):
        look(site.load(priced("20,,")))


def test_a_later_file_adds_refunds_and_subscriptions_without_displacing_payments(site):
    header = "learner_id,plan,starts_at,ends_at,price,subscription_id\n"
    later = "a,p,2025-01-05,2025-02-05,-10,s\na,p,2025-01-05,2025-02-05,5,t\na,p,2025-03-01,2025-02-05,-5,t\n"
    site.load({"contracts/1.csv": header + "a,p,2025-01-05,2025-02-05,10,s\n", "contracts/2.csv": header + later})
    assert site.rows("contracts", "price") == [-10, -5, 5, 10]


def test_a_subscription_that_a_later_file_has_on_another_plan_counts_once(site):
    rows = "learner_id,plan,starts_at,price,billing_months,subscription_id\na,{},2025-01-05,10,1,s\n"
    site.load({"contracts/1.csv": rows.format("basic"), "contracts/2.csv": rows.format("pro")})
    assert site.rows("contracts", "plan") == ["pro"]


@pytest.mark.parametrize(
    ("later", "rows"),
    [
        (
            ["pro,month,30,active,2025-01-10,2025-04-10,2025-05-10"],
            [("2025-01-10", "2025-03-10", "basic", 10), ("2025-03-10", "2025-05-10", "pro", 30)],
        ),
        (
            ["basic,year,96,active,2025-01-10,2025-02-20,2026-02-20"],
            [("2025-01-10", "2025-02-20", "basic", 10), ("2025-02-20", "2026-02-20", "basic", 96)],
        ),
        (
            [
                "basic,month,10,past_due,2025-01-10,2025-03-10,2025-04-10",
                "basic,month,10,unpaid,2025-01-10,2025-05-10,2025-06-10",
            ],
            [("2025-01-10", "2025-03-10", "basic", 10)],
        ),
    ],
    ids=["another price", "another interval", "unpaid"],
)
def test_a_later_export_restates_nothing(site, later, rows):
    exports = ["basic,month,10,active,2025-01-10,2025-02-10,2025-03-10", *later]
    site.load({f"subscriptions_{at}.csv": f"{SUBSCRIPTIONS}s,a,{row}\n" for at, row in enumerate(exports)}, STRIPE)
    assert site.rows("contracts", "starts_at", "ends_at", "plan", "price") == rows


def test_an_unknown_status_is_not_taken_as_paid(site):
    row = "s,a,basic,month,10,aktiv,2025-01-10,2025-02-10,2025-03-10\n"
    with pytest.raises(UserError, match="Status"):
        site.load({"subscriptions.csv": SUBSCRIPTIONS + row}, STRIPE)


def test_init_knows_an_export_with_fewer_columns(site):
    rows = [
        "s1,cus_a,price_m,month,10.00,active,2024-01-10,2024-06-10,2024-07-10",
        "s2,cus_b,price_m,month,10.00,canceled,2024-01-10,2024-02-10,2024-03-10",
        "s3,cus_c,price_m,month,10.00,incomplete_expired,2024-01-10,2024-01-10,2024-02-10",
    ]
    site.write({"subscriptions.csv": SUBSCRIPTIONS + "\n".join(rows)})
    main(["init", str(site.data), "--home", str(site.home.root), "--config", str(site.config)])
    assert site.load().rows("contracts", "learner_id", "ends_at") == [("cus_a", "2024-07-10"), ("cus_b", "2024-03-10")]


def test_init_prefers_invoices_of_which_only_paid_periods_count(site):
    row = "s,a,basic,month,10,active,2025-01-10,2025-02-10,2025-03-10\n"
    site.write({"a_subscriptions.csv": SUBSCRIPTIONS + row, "invoices.csv": INVOICE})
    main(["init", str(site.data), "--home", str(site.home.root), "--config", str(site.config)])
    terms = site.load().rows("contracts", "starts_at", "ends_at", "price")
    assert terms == [("2025-02-01 10:00:00", "2025-03-01 10:00:00", 12)]
