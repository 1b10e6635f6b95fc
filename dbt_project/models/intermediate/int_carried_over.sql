{% set given = setting("contracts_from") %}

with first_terms as (

    select
        *,
        {{ "date '" ~ given ~ "'" if given else "min(starts_on) over ()" }} as export_starts_on,
        ends_on - starts_on as term_days
    from {{ ref("contract_terms") }}
    where term_number = 1

),

-- Within one term of the export's start, a first row may well be a renewal.
doubtful as (

    select
        learner_id,
        starts_on < export_starts_on + 31 as is_in_first_month,
        signed_up_on < export_starts_on
            and greatest(signed_up_on, trial_ends_on) + term_days::integer <= starts_on + 3 as had_time_for_a_term,
        learner_id in (select learner_id from {{ ref("stg_learners") }}) as is_registered
    from first_terms
    inner join {{ ref("learners") }} using (learner_id)
    where renews and not is_repeated and starts_on < export_starts_on + term_days::integer

)

select learner_id
from doubtful
{% if given %}
where had_time_for_a_term or not is_registered
{% else %}
-- A few early sign-ups prove nothing, but most of the first month's payers do.
qualify had_time_for_a_term and count_if(had_time_for_a_term and is_in_first_month) over ()
    >= greatest(10, count_if(is_in_first_month) over () / 2)
{% endif %}
