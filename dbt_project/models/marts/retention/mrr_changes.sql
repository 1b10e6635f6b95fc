with terms as (

    select
        learner_id,
        spell_number,
        subscription_id,
        terms.plan,
        -- Those whom the export finds subscribed were so before its first month.
        if(is_carried_over, date_trunc('month', min(terms.starts_on) over ())::date - 1, terms.starts_on) as starts_on,
        {{ or_forever("held_until") }} as held_until,
        {{ or_forever("counts_until") }} as counts_until,
        -- Decimals add up to the same sum in any order.
        mrr::decimal(28, 6) as mrr
    from {{ ref("contract_terms") }} as terms
    inner join {{ ref("term_traits") }} using (learner_id, term_number)

),

overdue as (

    select *, 0 as past_due from terms
    union all by name
    select * replace (held_until as starts_on, 0 as mrr), mrr as past_due from terms

),

paused as (

    select overdue.* replace (
        greatest(overdue.starts_on, pauses.starts_on) as starts_on,
        least(counts_until, pauses.ends_on) as counts_until,
        -mrr as mrr,
        -past_due as past_due
    )
    from overdue
    inner join {{ ref("int_pauses") }} as pauses
        on overdue.learner_id = pauses.learner_id and overdue.subscription_id is not distinct from pauses.subscription_id

),

edges as (

    select *, unnest([starts_on, counts_until]) as day, unnest([1, -1]) as sign
    from (from overdue union all by name from paused)
    where starts_on < counts_until

)

select
    learner_id,
    day,
    plan,
    max(spell_number) as spell_number,
    sum(sign * mrr)::decimal(28, 6) as mrr_change,
    sum(sign * past_due)::decimal(28, 6) as past_due_change
from edges
where day < {{ as_of() }}
group by learner_id, day, plan
having mrr_change <> 0 or past_due_change <> 0
