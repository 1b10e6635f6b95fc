with terms as (

    select * from {{ ref("contract_terms") }}

),

-- What happens on a day is known from the next morning.
changes as (

    select distinct
        learner_id,
        unnest([starts_on, starts_on + 1, paid_until, ended_on + 1, cancel_requested_on + 1]) as from_day
    from terms

),

known as (

    select
        *,
        case when ended_on < from_day then ended_on else ends_on end as known_until
    from changes
    inner join terms using (learner_id)
    where starts_on <= from_day and from_day <= {{ as_of() }}

),

states as (

    select
        learner_id,
        cohort,
        from_day,
        bool_or(from_day < {{ or_forever("paid_until") }}) as is_paid,
        count_if(starts_on < from_day)::integer as past_terms,
        arg_max(term_number, ({{ or_forever("known_until") }}, renews, term_number))
            filter (starts_on < from_day) as term_number
    from known
    group by learner_id, cohort, from_day

)

select
    states.*,
    lead(from_day) over (partition by learner_id order by from_day) as until_day,
    terms.spell_number,
    terms.plan,
    terms.price,
    terms.renews,
    terms.auto_renew,
    terms.starts_on as term_starts_on,
    terms.ends_on as term_ends_on,
    case when terms.ended_on < from_day then terms.ended_on else terms.ends_on end as paid_until,
    case when terms.cancel_requested_on < from_day then terms.cancel_requested_on end as cancel_requested_on
from states
left join terms using (learner_id, term_number)
