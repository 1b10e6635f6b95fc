with terms as (

    select * from {{ ref("contract_terms") }}

),

free_terms as (

    select learner_id, cohort, starts_on, starts_on as known_on, ends_on, ended_on, paid_until, is_trial, is_free
    from {{ ref("billed_terms") }}
    where is_free

),

-- What happens on a day is known from the next morning.
changes as (

    select
        learner_id,
        unnest([
            starts_on, known_on + 1, leads_from + 1, paid_until, ended_on + 1, cancel_requested_on + 1,
            paused_on + 1, case when paused_on is not null then held_until + 1 end
        ]) as from_day
    from terms

    union

    select learner_id, unnest([starts_on, starts_on + 1, paid_until, ended_on + 1]) from free_terms

    union

    select learner_id, unnest([starts_on + 1, ends_on + 1]) from {{ ref("int_pauses") }}

),

known as (

    select
        *,
        case
            when paused_on < from_day then case when held_until < from_day then held_until end
            when ended_on < from_day then ended_on
            else ends_on
        end as known_until,
        known_on < from_day and term_number is not null as is_known,
        starts_on <= from_day and from_day < {{ or_forever("paid_until") }} as is_running
    from changes
    inner join (from terms union all by name from free_terms) using (learner_id)
    where known_on <= from_day and from_day <= {{ as_of() }}

),

{% set reach = "(" ~ or_forever("known_until") ~ ", renews, term_number)" %}
states as (

    select
        learner_id,
        cohort,
        from_day,
        bool_or(is_running and term_number is not null) as is_paid,
        bool_or(is_running and is_free is true) as is_free,
        max(known_until) filter (is_trial and starts_on < from_day) as trial_until,
        count(*) filter (is_known and leads_from < from_day)::integer as past_terms,
        arg_max(term_number, {{ reach }}) filter (is_known and leads_from < from_day) as term_number,
        arg_max(struct_pack(known_until, renews), {{ reach }}) filter (is_known) as furthest
    from known
    group by learner_id, cohort, from_day

)

select
    states.* exclude (furthest),
    lead(from_day) over (partition by states.learner_id order by from_day) as until_day,
    terms.spell_number,
    terms.plan,
    terms.price,
    furthest.renews,
    terms.auto_renew,
    terms.starts_on as term_starts_on,
    terms.ends_on as term_ends_on,
    furthest.known_until as paid_until,
    case when terms.cancel_requested_on < from_day then terms.cancel_requested_on end as cancel_requested_on,
    pauses.starts_on is not null as is_paused
from states
left join terms using (learner_id, term_number)
left join {{ ref("int_pauses") }} as pauses
    on terms.learner_id = pauses.learner_id
    and terms.subscription_id is not distinct from pauses.subscription_id
    and from_day > pauses.starts_on and from_day <= {{ or_forever("pauses.ends_on") }}
