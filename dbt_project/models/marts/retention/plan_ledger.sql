-- A subscriber is on one plan at a time: that of the latest term to buy more time.
with extending as (

    select terms.*, is_carried_over, min(terms.starts_on) over () as export_starts_on
    from ({{ extending_terms() }}) as terms
    inner join {{ ref("term_traits") }} using (learner_id, term_number)
    where terms.starts_on < {{ as_of() }}

),

stretches as (

    select
        terms.plan,
        date_trunc('month', if(is_carried_over, export_starts_on - interval 1 month, terms.starts_on))::date as first_month,
        date_trunc('month', coalesce(
            lead(terms.starts_on) over in_spell, case when spells.decided_on is not null then spells.paid_until end
        ))::date as last_month,
        case
            when lag(terms.plan) over in_spell != terms.plan then 'moved_in'
            when lag(terms.plan) over in_spell is null then if(spell_number = 1, 'new', 'reactivated')
        end as entry,
        case
            when lead(terms.plan) over in_spell != terms.plan then 'moved_out'
            when lead(terms.plan) over in_spell is null then spells.status
        end as exit,
        terms.cancel_requested_on is not null
            or coalesce(terms.ended_on < {{ or_forever("terms.ends_on") }}, false) as has_cancelled
    from extending as terms
    inner join {{ ref("spells") }} as spells using (learner_id, spell_number)
    window in_spell as (partition by learner_id, spell_number order by terms.term_number)

),

kinds as (

    select *, count(*) as subscribers from stretches group by all

),

-- An add-on has revenue under its own plan, but no subscribers.
revenue as (

    select plan, date_trunc('month', day)::date as first_month, sum(mrr_change) as mrr_change
    from {{ ref("mrr_changes") }}
    group by all

),

months as (

    select plan, unnest(generate_series(min(first_month), {{ as_of() }} - 1, interval 1 month))::date as month
    from (from kinds union all by name from revenue)
    group by plan

),

{% set is_open_at_close = "month < " ~ or_forever("last_month") %}
{% set has_churned = "month = last_month and exit = 'churned'" %}
counted as (

    select
        month,
        months.plan,
        {% for name, condition in {
            "opening": "first_month < month",
            "new": "first_month = month and entry = 'new'",
            "reactivated": "first_month = month and entry = 'reactivated'",
            "moved_in": "first_month = month and entry = 'moved_in'",
            "moved_out": "month = last_month and exit = 'moved_out'",
            "churned": has_churned,
            "completed": "month = last_month and exit = 'completed'",
            "closing": is_open_at_close,
            "undecided": "exit = 'undecided' and month = date_trunc('month', " ~ as_of() ~ " - 1)",
            "cancelled": has_churned ~ " and has_cancelled",
        }.items() %}
        coalesce(sum(subscribers) filter ({{ condition }}), 0)::bigint as "{{ name }}",
        {% endfor %}
        round(coalesce(
            (select sum(mrr_change) from revenue where revenue.plan = months.plan and revenue.first_month <= month), 0
        ), 2)::double as recurring_revenue
    from months
    left join kinds on months.plan = kinds.plan and month between first_month and {{ or_forever("last_month") }}
    group by month, months.plan

)

-- A log that never records a cancellation or a price says nothing about them, which is not a count of zero.
select
    counted.* replace (
        case when shows_cancellations then cancelled end as cancelled,
        case when shows_prices then recurring_revenue end as recurring_revenue
    ),
    case when shows_cancellations then churned - cancelled end as lapsed
from counted
cross join (
    select bool_or(has_cancelled) as shows_cancellations, exists (from revenue) as shows_prices from kinds
)
where month >= (select date_trunc('month', min(export_starts_on)) from extending)
