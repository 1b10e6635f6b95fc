with contracts as (

    select
        contracts.* replace (case when ended_on <= {{ or_forever("ends_on") }} then ended_on end as ended_on),
        cohort,
        (row_number() over (partition by learner_id order by starts_on, contracts))::integer as contract_number
    from {{ ref("stg_contracts") }} as contracts
    inner join {{ ref("int_cohort_learners") }} using (learner_id)
    where starts_on < {{ as_of() }} or purchased_on is not null

),

pauses as (

    select contracts.learner_id, contract_number, pauses.starts_on, pauses.ends_on, contracts.ended_on
    from contracts
    inner join {{ ref("int_pauses") }} as pauses
        on contracts.learner_id = pauses.learner_id
        and contracts.subscription_id is not distinct from pauses.subscription_id
        and contracts.starts_on <= pauses.starts_on

),

pause_lists as (

    select learner_id, contract_number, list(struct_pack(starts_on, ends_on) order by starts_on) as pauses
    from pauses
    group by learner_id, contract_number

),

repeated as (

    select
        contracts.*,
        coalesce(pauses, []) as pauses,
        unnest(generate_series(0, greatest(
            date_diff('month', starts_on, least(ends_on, ended_on, {{ as_of() }})) // billing_months,
            (least(ends_on, ended_on, {{ as_of() }}) - starts_on) // billing_days,
            0
        )))::integer as earlier_terms
    from contracts
    left join pause_lists using (learner_id, contract_number)
    where coalesce(price >= 0, true)

),

scheduled as (

    select
        *,
        if(earlier_terms = 0, starts_on, {{ billing_day("earlier_terms", true) }}) as term_starts_on,
        case when coalesce(billing_months, billing_days) is not null then {{ billing_day("(earlier_terms + 1)", false) }} end
            as next_billing_on,
        -- A row that starts on 28 February may be billed on the 31st, and clocks change. Neither adds a term.
        case
            when billing_months is null then 0
            when day(starts_on) >= 28 and starts_on = last_day(starts_on) then 3
            else {{ 0 if setting("timezone") == "UTC" else 1 }}
        end as slack_days,
        if(ends_on - next_billing_on between 0 and slack_days, ends_on, next_billing_on) as full_ends_on
    from repeated

),

split as (

    select
        *,
        coalesce(earlier_terms > 0 or full_ends_on < {{ or_forever("ends_on") }}, false) as is_repeated,
        -- A last term that was cut short looked like any other until it stopped.
        coalesce(earlier_terms > 0 and renews and ends_on < least(full_ends_on, {{ as_of() }}), false) as is_cut_short,
        if(is_cut_short, full_ends_on, least(full_ends_on, ends_on)) as term_ends_on,
        if(is_cut_short, least(ended_on, ends_on), ended_on) as stopped_on
    from scheduled
    -- This also drops a contract that ends as it starts, which is neither won nor lost.
    where term_starts_on < {{ or_forever("least(ends_on, ended_on)") }}
        and (earlier_terms = 0 or term_starts_on < least({{ as_of() }}, ends_on - slack_days))

),

terms as (

    select
        learner_id,
        cohort,
        subscription_id,
        contract_number,
        is_repeated,
        plan,
        term_starts_on as starts_on,
        term_ends_on as ends_on,
        case when earlier_terms = 0 then purchased_on end as purchased_on,
        coalesce(billing_months, billing_days / {{ days_per_month() }})::double as cycle_months,
        price,
        renews or term_ends_on is distinct from split.ends_on as renews,
        auto_renew,
        auto_renew_now,
        case
            when cancel_requested_on < {{ or_forever("term_ends_on") }} or not is_repeated
                or term_ends_on >= least(split.ends_on, split.ended_on)
                then cancel_requested_on
        end as cancel_requested_on,
        case when stopped_on <= {{ or_forever("term_ends_on") }} then stopped_on end as ended_on,
        least(term_ends_on, stopped_on) as paid_until,
        (row_number() over (
            partition by learner_id order by term_starts_on, term_ends_on, plan, price, renews, paid_until, contract_number
        ))::integer as billed_number,
        lead(term_starts_on) over (partition by learner_id, subscription_id, plan order by term_starts_on, contract_number)
            as next_starts_on
    from split

),

-- A pause that outlasts the paid time holds the subscription open, until it ends or the contract does.
holds as (

    select
        terms.learner_id,
        billed_number,
        min(pauses.starts_on) as paused_on,
        max({{ or_forever("least(pauses.ends_on, case when pauses.ended_on > pauses.starts_on then pauses.ended_on end)") }})
            as resumed_on
    from terms
    inner join pauses using (learner_id, contract_number)
    where renews
        and pauses.starts_on between terms.starts_on and least({{ last_day_to_renew("paid_until", "renews") }}, next_starts_on)
        and {{ or_forever("pauses.ends_on") }} > paid_until
    group by terms.learner_id, billed_number
    having resumed_on > any_value(paid_until)

),

-- A refund belongs to the latest term that it can: of its own subscription and plan, if there is one.
refunds as (

    select
        refunds.learner_id,
        -refunds.price as amount,
        refunds.starts_on as refunded_on,
        arg_max(billed_number, (
            refunds.subscription_id is not distinct from terms.subscription_id,
            terms.starts_on <= refunds.starts_on,
            terms.starts_on = refunds.starts_on and terms.ends_on is not distinct from refunds.ends_on,
            refunds.plan = terms.plan,
            -abs(terms.starts_on - refunds.starts_on),
            billed_number
        )) as billed_number
    from contracts as refunds
    inner join terms using (learner_id)
    where refunds.price < 0 and terms.price > 0
    group by refunds.learner_id, refunds.contract_number, refunds.price, refunds.starts_on

),

refunded as (

    select
        learner_id,
        billed_number,
        sum(amount order by refunded_on, amount) as refunded,
        sum(amount order by amount) filter (refunded_on = starts_on) as credited
    from refunds
    inner join terms using (learner_id, billed_number)
    group by learner_id, billed_number

)

select
    terms.* exclude (next_starts_on),
    least(starts_on, purchased_on) as known_on,
    paused_on,
    if(paused_on is null, paid_until, nullif(resumed_on, {{ or_forever("null") }})) as held_until,
    coalesce(refunded, 0) as refunded,
    coalesce(credited, 0) as credited,
    coalesce(price = 0, false) as is_free,
    -- A free plan goes on and on, whereas a trial comes first and ends within a quarter.
    coalesce(is_free and billed_number = 1 and not is_repeated and ends_on - starts_on <= 92, false) as is_trial
from terms
left join holds using (learner_id, billed_number)
left join refunded using (learner_id, billed_number)
