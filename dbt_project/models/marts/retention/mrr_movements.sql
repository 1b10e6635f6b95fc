-- Movements are per learner, so a second subscription is expansion and a change of plan is its difference in price.
with days as (

    select
        learner_id,
        day,
        date_trunc('month', day)::date as month,
        max(spell_number) as spell_number,
        sum(mrr_change) as change,
        sum(past_due_change) as past_due_change
    from {{ ref("mrr_changes") }}
    group by learner_id, day

),

balances as (

    select
        *,
        sum(change) over so_far as mrr,
        mrr - change as mrr_before,
        mrr - sum(past_due_change) over so_far as paid,
        paid - change + past_due_change as paid_before,
        row_number() over so_far = 1 as is_first,
        day = min(day) over in_spell as opens_spell,
        day = max(day) over in_spell as closes_spell
    from days
    window so_far as (partition by learner_id order by day), in_spell as (partition by learner_id, spell_number)

),

-- A pause or a free month keeps the spell, so it is contraction and then expansion.
movements as (

    select
        balances.*,
        case
            when is_first then 'new'
            when opens_spell then 'reactivation'
            when closes_spell and spells.decided_on is not null then 'churn'
            when change > 0 then 'expansion'
            else 'contraction'
        end as movement
    from balances
    inner join {{ ref("spells") }} as spells using (learner_id, spell_number)

),

learner_months as (

    select
        month,
        {% for name, sign in {"new": 1, "expansion": 1, "reactivation": 1, "contraction": -1, "churn": -1}.items() %}
        {{ sign }} * coalesce(sum(change) filter (movement = '{{ name }}'), 0) as "{{ name }}",
        {% endfor %}
        sum(past_due_change) as past_due_change,
        arg_min(mrr_before, day) as opened_at,
        arg_max(mrr, day) as closed_at,
        (arg_max(paid, day) > 0)::integer - (arg_min(paid_before, day) > 0)::integer as paid_subscribers_change
    from movements
    group by learner_id, month

),

months as (

    select unnest(generate_series(min(month), {{ as_of() }} - 1, interval 1 month))::date as month from days

),

totals as (

    select
        month,
        {% for name in ["new", "expansion", "reactivation", "contraction", "churn", "past_due_change", "paid_subscribers_change"] %}
        coalesce(sum("{{ name }}"), 0) as "{{ name }}",
        {% endfor %}
        coalesce(sum(closed_at - opened_at), 0) as change,
        coalesce(sum((closed_at > 0)::integer - (opened_at > 0)::integer), 0) as subscribers_change,
        count(*) filter (opened_at > 0 and closed_at = 0 and learner_months.churn > 0) as subscribers_lost,
        coalesce(sum(greatest(opened_at - closed_at, 0)), 0) as mrr_lost,
        coalesce(sum(closed_at - opened_at) filter (opened_at > 0), 0) as change_of_opening
    from months
    left join learner_months using (month)
    group by month

),

closed as (

    select
        *,
        sum(change) over so_far as closing,
        closing - change as opening,
        sum(past_due_change) over so_far as past_due,
        sum(subscribers_change) over so_far as subscribers,
        sum(paid_subscribers_change) over so_far as paid_subscribers,
        last_day(month) + {{ setting("grace_days") }} < {{ as_of() }} as is_final
    from totals
    window so_far as (order by month)

)

select
    month,
    {% for name in ["opening", "new", "expansion", "reactivation", "contraction", "churn", "closing", "past_due"] %}
    "{{ name }}"::double as "{{ name }}",
    {% endfor %}
    -- The newest close still holds those who will turn out to have left. Paid time means the same in every month.
    (closing - past_due)::double as paid_mrr,
    (change - past_due_change) / nullif(opening - past_due + past_due_change, 0) as growth,
    subscribers::bigint as subscribers,
    paid_subscribers::bigint as paid_subscribers,
    paid_subscribers_change / nullif(paid_subscribers - paid_subscribers_change, 0) as subscriber_growth,
    closing / nullif(subscribers, 0) as revenue_per_subscriber,
    case when is_final then subscribers_lost / nullif(subscribers - subscribers_change, 0) end as subscriber_churn_rate,
    case when is_final then mrr_lost / nullif(opening, 0) end as revenue_churn_rate,
    case when is_final then 1 + change_of_opening / nullif(opening, 0) end as net_revenue_retention,
    is_final,
    (select min(currency) from {{ ref("stg_contracts") }})::varchar as currency
from closed
where month >= (select date_trunc('month', min(starts_on)) from {{ ref("spells") }})
order by month
