"""Billing records as they really come, one learner to a case."""

from datetime import date
from io import StringIO

import polars as pl
import pytest

from learnloop.home import Home
from learnloop.intake.load import load_raw_tables
from learnloop.settings.loading import load_settings
from learnloop.util.shipped import EXAMPLES
from tests.support.billing_runs import raw_contracts

AS_OF = date(2025, 7, 10)
CONTRACTS = """\
event_id,learner_id,plan,starts_at,ends_at,price,billing_months,billing_days,subscription_id,purchased_at,auto_renew
1,addon,base,2025-01-05,,20,1,,,,true
2,addon,tutoring,2025-03-20,,5,1,,,,false
3,addon_y,base_year,2025-01-05,,240,12,,,,
4,addon_y,extra_month,2025-03-20,,5,1,,,,
5,seats,seats,2025-01-01,2026-01-01,1200,,,,,
6,seats,seats,2025-07-01,2026-01-01,300,,,,,
7,coterm,basic_year,2025-01-01,2026-01-01,600,,,,,
8,coterm,premium_year,2025-07-01,2026-01-01,300,,,,,
9,twokids,kid,2025-02-03,,12,1,,,,
10,twokids,kid,2025-04-18,,12,1,,,,
11,twins,kid,2025-02-03,,12,1,,,,
12,twins,kid,2025-02-03,,12,1,,,,
13,free1,free,2025-01-10,,0,1,,,,
14,free2,free,2025-01-10,2025-03-10,0,1,,,,
15,downtofree,paidthenfree,2025-01-10,2025-04-10,15,1,,,,
16,downtofree,free2,2025-04-10,,0,1,,,,
17,trial0,trialrow,2025-05-01,2025-05-15,0,,,,,
18,trialing,trialrow,2025-06-28,2025-07-12,0,,,,,
19,intro,intro,2025-01-01,2025-02-01,10,1,,,,
20,intro,intro,2025-02-01,,20,1,,,,
21,refund,refund,2025-05-20,2025-06-20,40,,,,,
22,refund,refund,2025-06-20,2025-07-20,40,,,,,
23,refund,refund,2025-06-22,2025-07-20,-40,,,,,
24,cur_usd,world,2025-01-05,,$10.00,1,,,,
25,cur_jpy,world,2025-01-05,,¥1500,1,,,,
26,cur_eur,world,2025-01-05,,€9.00,1,,,,
27,pause,pause,2025-01-10,2025-03-10,10,1,,,,
28,pause,pause,2025-05-10,,10,1,,,,
29,pause_inside,pause,2025-01-10,,10,1,,,,
30,paused_now,pause,2025-01-10,,10,1,,,,
31,freemonth,m,2025-04-15,2025-05-15,10,,,,,
32,freemonth,m,2025-05-15,2025-06-15,0,,,,,
33,freemonth,m,2025-06-15,2025-07-15,10,,,,,
34,ahead,annual,2024-07-20,2025-07-20,120,,,,,
35,ahead,annual,2025-07-20,2026-07-20,120,,,,2025-07-01,
36,signed,m,2025-07-12,2025-08-12,10,,,,2025-07-01,
37,last_second,m,2025-06-01 00:00:00,2025-06-30 23:59:59,10,,,,,
38,last_second,m,2025-07-01 00:00:00,2025-07-31 23:59:59,10,,,,,
39,moved,m,2025-06-01,2025-07-01,10,,,,,
40,moved,m,2025-07-01,2025-07-13,10,,,,,
41,short_last,m,2025-03-05,2025-07-12,10,1,,,,
42,by_week,w,2025-06-02,,7,,7,,,
43,one_name_m,pro,2025-06-15,2025-07-15,10,,,,,
44,one_name_y,pro,2025-06-15,2026-06-15,96,,,,,
45,switcher,m,2025-06-15,2025-07-15,10,,,,,
46,switcher,annual,2025-07-01,2026-07-01,96,,,,,
47,credit,annual,2025-01-01,2026-01-01,120,,,s1,,
48,credit,annual,2025-07-01,2026-01-01,-60,,,s1,,
49,credit,gold,2025-07-01,2026-01-01,180,,,s1,,
50,late,m,2025-06-05,2025-07-05,10,,,,,
51,addon_terms,base,2025-05-05,2025-06-05,20,,,,,
52,addon_terms,tutoring,2025-05-20,2025-06-20,5,,,,,
53,addon_terms,base,2025-06-05,2025-07-05,20,,,,,
54,addon_terms,tutoring,2025-06-20,2025-07-20,5,,,,,
55,addon_terms,base,2025-07-05,2025-08-05,20,,,,,
"""
PAUSES = """learner_id,starts_at,ends_at
pause,2025-03-10,2025-05-10
pause_inside,2025-03-20,2025-05-20
paused_now,2025-04-10,2025-09-10
"""
STRIPE = """\
id,Customer ID,Plan,Quantity,Currency,Interval,Interval Count,Amount,Status,Coupon,Start Date (UTC),\
Current Period Start (UTC),Current Period End (UTC),Trial Start (UTC),Trial End (UTC),Canceled At (UTC),Ended At (UTC)
a,ok,ok,1,usd,month,1,20.00,active,,2025-03-15 10:00,2025-06-15 10:00,2025-07-15 10:00,,,,
b,pastdue,ok,1,usd,month,1,20.00,past_due,,2025-03-15 10:00,2025-06-15 10:00,2025-07-15 10:00,,,,
c,unpaid,ok,1,usd,month,1,20.00,unpaid,,2025-01-15 10:00,2025-06-15 10:00,2025-07-15 10:00,,,,
d,paused,ok,1,usd,month,1,20.00,paused,,2025-06-01 10:00,2025-06-01 10:00,2025-06-15 10:00,\
2025-06-01 10:00,2025-06-15 10:00,,
e,trialquit,ok,1,usd,month,1,20.00,canceled,,2025-04-01 10:00,2025-04-01 10:00,2025-04-15 10:00,\
2025-04-01 10:00,2025-04-15 10:00,2025-04-03 10:00,2025-04-15 10:00
f,trialconv,ok,1,usd,month,1,20.00,active,,2025-04-01 10:00,2025-06-15 10:00,2025-07-15 10:00,\
2025-04-01 10:00,2025-04-15 10:00,,
g,trialyear,year,1,usd,year,1,120.00,active,,2024-06-20 10:00,2025-07-04 10:00,2026-07-04 10:00,\
2024-06-20 10:00,2024-07-04 10:00,,
h,quarter,quarter,1,usd,month,3,45.00,active,,2025-01-20 10:00,2025-04-20 10:00,2025-07-20 10:00,,,,
i,weekly,weekly,1,usd,week,1,3.00,active,,2025-01-04 10:00,2025-07-05 10:00,2025-07-12 10:00,,,,
j,five_seats,ok,5,usd,month,1,20.00,active,,2025-03-15 10:00,2025-06-15 10:00,2025-07-15 10:00,,,,
k,yen,ok,1,jpy,month,1,3000,active,,2025-03-15 10:00,2025-06-15 10:00,2025-07-15 10:00,,,,
l,coupon,ok,1,usd,month,1,20.00,active,STAFF100,2025-03-15 10:00,2025-06-15 10:00,2025-07-15 10:00,,,,
m,new_day,ok,1,usd,month,1,20.00,active,,2025-03-15 10:00,2025-07-01 10:00,2025-08-01 10:00,,,,
"""
# The export begins in January 2023, when twelve had been subscribers for months and one was new.
CONTRACTS += "".join(f"{100 + n},early{n},old,2023-01-{10 + n},2023-02-{10 + n},10,,,,,\n" for n in range(13))
EARLY = [{"learner_id": f"early{n}", "signed_up_at": "2022-06-01" if n else "2023-01-10"} for n in range(13)]
RATES = ['currency="USD"', "exchange_rates={EUR=1.1, JPY=0.007}"]

pytestmark = pytest.mark.xdist_group("billing_cases")


@pytest.fixture(scope="module")
def table(run_tables, read_table, tmp_path_factory):
    plain = raw_contracts(tmp_path_factory.mktemp("plain"), {"contracts.csv": CONTRACTS})
    stripe = raw_contracts(tmp_path_factory.mktemp("stripe"), {"subscriptions.csv": STRIPE}, "stripe")
    tables = {
        "contracts": pl.concat([plain, stripe]).with_row_index("payment"),
        "sessions": [{"learner_id": "free2", "started_at": "2025-01-10"}],
        "pauses": pl.read_csv(StringIO(PAUSES)),
        "learners": [{"learner_id": "trial0", "signed_up_at": "2025-05-01", "trial_ends_at": "2025-05-15"}, *EARLY],
    }
    home = run_tables(tables, AS_OF, ["retention", "outreach"], RATES)

    def read(name, learner=None):
        rows = read_table(home, name)
        return rows.filter(learner_id=learner) if learner else rows

    return read


MRR = {
    "addon": 25,
    "addon_y": 25,
    "addon_terms": 25,
    "twokids": 24,
    "twins": 24,
    "seats": 150,
    "coterm": 100,
    "free1": 0,
    "free2": 0,
    "downtofree": 0,
    "trial0": 0,
    "trialing": 0,
    "signed": 0,
    "freemonth": 10,
    "intro": 20,
    "refund": 40,
    "cur_usd": 10,
    "cur_jpy": 10.5,
    "cur_eur": 9.9,
    "credit": 30,
    "switcher": 8,
    "pause": 10,
    "pause_inside": 10,
    "paused_now": 0,
    "ahead": 10,
    "late": 10,
    "last_second": 10,
    "moved": 10,
    "short_last": 10,
    "by_week": 30.44,
    "ok": 20,
    "pastdue": 0,
    "unpaid": 0,
    "paused": 0,
    "trialquit": 0,
    "trialconv": 20,
    "trialyear": 10,
    "quarter": 15,
    "weekly": 13.04,
    "five_seats": 100,
    "yen": 21,
    "coupon": 20,
    "new_day": 20,
}
EARNED = {"refund": 40, "trialconv": 60, "pastdue": 60, "trialquit": 0, "paused": 0, "pause_inside": 40, "credit": 240}
EARNED |= {"paused_now": 30, "ahead": 240, "freemonth": 20}
SPELLS = {
    **{learner: [] for learner in ["free1", "free2", "trial0", "trialquit", "paused", "signed"]},
    "downtofree": [("2025-01-10", "2025-04-10", "churned")],
    "pause": [("2025-01-10", "2025-07-10", "active")],
    "paused_now": [("2025-01-10", None, "active")],
    "freemonth": [("2025-04-15", "2025-07-15", "active")],
    "ahead": [("2024-07-20", "2026-07-20", "active")],
    "last_second": [("2025-06-01", "2025-08-01", "active")],
    "trialconv": [("2025-04-15", "2025-07-15", "active")],
    "trialyear": [("2024-07-04", "2026-07-04", "active")],
    "pastdue": [("2025-03-15", "2025-06-15", "churned")],
    "unpaid": [("2025-01-15", "2025-06-15", "churned")],
    "new_day": [("2025-03-15", "2025-08-01", "active")],
}


@pytest.mark.parametrize("learner", MRR)
def test_mrr(table, learner):
    assert float(table("mrr_changes", learner)["mrr_change"].sum()) == pytest.approx(MRR[learner], abs=0.005)


@pytest.mark.parametrize("learner", EARNED)
def test_earned(table, learner):
    assert table("term_traits", learner)["earned"].sum() == pytest.approx(EARNED[learner])


@pytest.mark.parametrize("learner", SPELLS)
def test_spells(table, learner):
    assert (
        table("spells", learner).select("starts_on", "paid_until", "status").cast(pl.String).rows() == SPELLS[learner]
    )


@pytest.mark.parametrize(
    ("learner", "plan", "period", "price"),
    [
        ("addon", "base", 7, 25),
        ("addon_y", "base_year", 1, 300),
        ("addon_terms", "base", 3, 25),
        ("twokids", "kid", 6, 24),
        ("seats", "seats", 1, 1800),
        ("coterm", "basic_year", 1, 1200),
        ("pause", "pause", 4, 10),
        ("moved", "m", 2, 10),
        ("one_name_m", "pro (1 month)", 1, 10),
        ("one_name_y", "pro (12 months)", 1, 96),
    ],
)
def test_a_subscriber_has_one_tenure_and_renews_with_all_that_they_have(table, learner, plan, period, price):
    assert table("subscriber_value", learner).select("plan", "period", "price").rows() == [(plan, period, price)]


def test_only_a_switch_is_a_change_of_plan(table):
    assert table("plan_ledger").filter(pl.col("moved_in") > 0)["plan"].to_list() == ["annual"]
    assert table("plan_ledger")["moved_in"].sum() == 1


def test_a_free_term_gives_access_and_a_first_one_is_a_trial(table):
    assert table("trial_summaries", "trial0")["has_converted"].to_list() == [False]
    assert table("trial_summaries", "trialconv")["has_converted"].to_list() == [True]
    assert table("learner_snapshots", "trialing").filter(day=AS_OF)["contract_state"].item() == "trial"
    assert table("learner_days", "free2")["has_access"].sum() == (date(2025, 3, 10) - date(2025, 1, 10)).days


def test_the_movements_agree_with_the_ledger_and_carry_the_currency(table):
    movements, ledger = table("mrr_movements"), table("subscriber_ledger")
    assert movements["closing"].to_list() == pytest.approx(ledger["recurring_revenue"].to_list(), abs=0.05)
    assert movements.select("past_due", "currency", "is_final", "revenue_churn_rate").row(-1) == (
        10,
        "USD",
        False,
        None,
    )
    # In April one learner moved to the free plan, and one paused.
    assert movements.filter(month=date(2025, 4, 1)).select("churn", "contraction").row(0) == (15, 10)


def test_those_whom_the_export_finds_subscribed_are_not_new(table):
    assert table("subscriber_ledger").select("month", "opening", "new").row(0) == (date(2023, 1, 1), 12, 1)
    assert table("mrr_movements").select("month", "opening", "new").row(0) == (date(2023, 1, 1), 120, 10)
    assert table("retention_counts").filter(plan="old")["at_risk"].sum() == 1


def test_auto_renew_reaches_no_morning_but_todays_messages(table):
    assert table("learner_snapshots")["auto_renew"].count() == 0
    assert table("renewal_modes").rows() == [("addon", True)]


def test_a_coupon_of_unknown_size_is_named(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "subscriptions.csv").write_text(STRIPE)
    load_raw_tables(tmp_path / "data", home := Home(tmp_path / "home"), load_settings(EXAMPLES / "stripe.toml"))
    assert "STAFF100" in pl.read_parquet(home.outputs / "intake_files.parquet")["notes"].item()
