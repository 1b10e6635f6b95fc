"""Turns exports that show each subscription as it now stands, such as Stripe's, into its history.

A snapshot is a row of `contracts` with `period_starts_at` or `trial_ends_at`. It becomes a row for each trial, at
price 0, and a row for each stretch at one plan and price. What an export showed holds up to the end of its period, so
a later export changes only later periods.
"""

import duckdb

IS_SNAPSHOT = "coalesce(period_starts_at, trial_ends_at) is not null"
MOST_COUPONS = 5

HISTORY = f"""
with items as (
    select distinct * exclude (__line), hash(learner_id, coalesce(subscription_id, starts_at::varchar)) as subscription
    from offered where {IS_SNAPSHOT}
),
exports as (
    select
        subscription,
        __file,
        bit_xor(hash(plan, price, currency, billing_months, billing_days)) as terms,
        min(starts_at) as starts_at,
        max(coalesce(ends_at, 'infinity')) as ends_at,
        max(period_starts_at) as period_starts_at,
        max(cancel_requested_at) as cancel_requested_at,
        max(ended_at) as ended_at
    from items
    group by subscription, __file
),
changes as (
    select
        *,
        terms is distinct from lag(terms) over by_age as is_changed,
        case
            when lag(terms) over by_age is null then starts_at
            -- Another interval restarts the billing cycle at once. Any other change counts from the next period.
            when period_starts_at > lag(period_starts_at) over by_age
                then least(period_starts_at, lag(ends_at) over by_age)
            else lag(ends_at) over by_age
        end as holds_from,
        -- The periods of an unpaid subscription roll on, but its paid time does not.
        count_if(ends_at > period_starts_at) over by_age as paid_exports
    from exports
    window by_age as (partition by subscription order by __file)
),
settled as (
    select
        *,
        count_if(is_changed) over (partition by subscription order by __file) as version,
        case when ends_at <= period_starts_at then
            min(ends_at) filter (ends_at <= period_starts_at) over (partition by subscription, paid_exports)
        else ends_at end as paid_until
    from changes
),
newest as (
    select subscription, paid_until, cancel_requested_at, ended_at
    from settled qualify __file = max(__file) over (partition by subscription)
),
versions as (
    select subscription, version, arg_min(holds_from, __file) as holds_from, max(__file) as __file
    from settled group by subscription, version
),
trials as (
    select subscription, greatest(trial_starts_at, starts_at) as starts_at, arg_max(trial_ends_at, __file) as ends_at
    from items where trial_ends_at is not null group by all
),
edges as (
    select subscription, holds_from as edge from versions
    union select subscription, unnest([starts_at, ends_at]) from trials
),
stretches as (
    select
        newest.*,
        edge as from_time,
        least(lead(edge) over (partition by subscription order by edge), paid_until) as until_time,
        (
            select arg_max(__file, version) from versions
            where versions.subscription = edges.subscription and holds_from <= edge
        ) as __file,
        exists (from trials t where t.subscription = edges.subscription and edge >= starts_at and edge < t.ends_at)
            as is_trial
    from edges inner join newest using (subscription)
),
described as (
    select
        items.* replace (
            from_time as starts_at,
            nullif(until_time, 'infinity') as ends_at,
            case when stretches.cancel_requested_at < until_time or until_time = paid_until
                then stretches.cancel_requested_at end as cancel_requested_at,
            case when stretches.ended_at <= until_time then stretches.ended_at end as ended_at
        ),
        is_trial,
        coalesce(billing_days, 30.4375 * billing_months) as cycle_days,
        date_diff('day', from_time, period_starts_at) as days_to_period,
        -- Counting back from the current period finds the billing day, where that has moved.
        period_starts_at - coalesce(
            to_months((date_sub('month', from_time, period_starts_at) // billing_months * billing_months)::integer),
            to_days((days_to_period // billing_days * billing_days)::integer)
        ) as anchor,
        -- Short months move a billing day at a month's end, and then move it back.
        if(day(from_time) >= 28 and billing_days is null, 4, 1) as least_move,
        coalesce(
            not is_trial and period_starts_at <= until_time and days_to_period > 0
                and date_diff('day', from_time, anchor) between least_move and cycle_days - least_move,
            false
        ) as has_moved
    from stretches inner join items using (subscription, __file)
    where from_time < until_time
)
select * replace (0.0 as price, null as billing_months, null as billing_days) from described where is_trial
union all by name
select * replace (if(has_moved, anchor, starts_at) as starts_at) from described where not is_trial
union all by name
select * replace (
    anchor as ends_at,
    price * date_diff('day', starts_at, anchor) / cycle_days as price,
    null as billing_months,
    null as billing_days,
    null as cancel_requested_at
) from described where has_moved
"""


def version_keys(keys: list[str]) -> list[str]:
    """SQL for what makes contracts in different files versions of one row, given the table's `keys`."""
    if "subscription_id" in keys:
        # A whole subscription with an id is the same one on whichever plan it now is.
        plan = "case when subscription_id is null or coalesce(billing_months, billing_days) is null then plan end"
        keys = [plan if key == "plan" else key for key in keys]
    # A refund is no new version of its payment.
    return [*keys, "coalesce(price < 0, false)"]


def with_history(rows: str, names: list[str]) -> str:
    """SQL for the merged `rows` of contracts, with their snapshots replaced by the history in the view `offered`."""
    columns = ", ".join(names)
    return f"""(
        select {columns} from (from {rows}) where not ({IS_SNAPSHOT})
        union all (select {columns} from ({HISTORY}) order by all))"""


def coupon_notes(db: duckdb.DuckDBPyConnection) -> list[str]:
    """Names the coupons that the prices in the view `offered` leave out."""
    coupons = db.execute("""
        select unapplied_coupon, count(distinct learner_id) from offered where unapplied_coupon is not null
        group by 1 order by 2 desc, 1""").fetchall()
    if not coupons:
        return []
    named = ", ".join(f"{coupon[:40]} ({learners:,})" for coupon, learners in coupons[:MOST_COUPONS])
    more = f" and {len(coupons) - MOST_COUPONS:,} more" if len(coupons) > MOST_COUPONS else ""
    return [
        f"The export does not give the size of a coupon, so learners with {named}{more} count at the full price; "
        "an export of invoices has what they paid."
    ]
