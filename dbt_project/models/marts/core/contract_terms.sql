with contracts as (

    select
        contracts.* replace (case when ended_on <= {{ or_forever("ends_on") }} then ended_on end as ended_on),
        cohort
    from {{ ref("stg_contracts") }} as contracts
    inner join {{ ref("int_cohort_learners") }} using (learner_id)

),

-- Every term counts from the first start, so 31 January leads to the last of February and then to 31 March.
repeated as (

    select
        *,
        unnest(generate_series(
            0, coalesce(date_diff('month', starts_on, least(ends_on, ended_on, {{ as_of() }})) // billing_months, 0)
        ))::integer as earlier_terms
    from contracts

),

split as (

    select
        *,
        (starts_on + to_months(earlier_terms * coalesce(billing_months, 0)))::date as term_starts_on,
        least((starts_on + to_months((earlier_terms + 1) * billing_months))::date, ends_on) as term_ends_on
    from repeated

),

terms as (

    select
        learner_id,
        cohort,
        plan,
        term_starts_on as starts_on,
        term_ends_on as ends_on,
        price,
        renews or term_ends_on is distinct from split.ends_on as renews,
        auto_renew,
        case
            when cancel_requested_on < {{ or_forever("term_ends_on") }} or billing_months is null
                or term_ends_on >= least(split.ends_on, split.ended_on)
                then cancel_requested_on
        end as cancel_requested_on,
        case when ended_on <= {{ or_forever("term_ends_on") }} then ended_on end as ended_on,
        least(term_ends_on, split.ended_on) as paid_until
    from split
    -- This also drops a contract that ends as it starts, which is neither won nor lost.
    where term_starts_on < least(split.ends_on, split.ended_on, {{ as_of() }})

),

marked as (

    select
        *,
        (row_number() over earlier)::integer as term_number,
        coalesce(starts_on > max({{ last_day_to_renew("paid_until", "renews") }}) over earlier, true) as opens_spell
    from terms
    window earlier as (
        partition by learner_id order by starts_on, ends_on, plan, price, renews, auto_renew, paid_until, cancel_requested_on
        rows between unbounded preceding and 1 preceding
    )

)

select
    * exclude (opens_spell),
    (count_if(opens_spell) over (partition by learner_id order by term_number))::integer as spell_number
from marked
