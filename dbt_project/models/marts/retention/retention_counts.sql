{% set grace = setting("grace_days") %}
{% set traits = "trial_active_days, age, is_promotion" %}

with terms as (

    select terms.* replace (term_traits.plan as plan), unit, term_days, is_carried_over, {{ traits }}
    from {{ ref("contract_terms") }} as terms
    inner join {{ ref("term_traits") }} as term_traits using (learner_id, term_number)

),

renewals as (

    select
        decisions.plan,
        terms.unit,
        decisions.cohort,
        decisions.period,
        greatest(terms.ends_on, decisions.due_on) as due_on,
        greatest(terms.ends_on, decisions.due_on) + {{ grace }} + 1 as known_on,
        first_terms.trial_active_days,
        first_terms.age,
        first_terms.is_promotion,
        1 as at_risk,
        (not decisions.has_renewed)::integer as leavers
    from {{ ref("int_plan_decisions") }} as decisions
    inner join terms using (learner_id, term_number)
    inner join terms as first_terms
        on decisions.learner_id = first_terms.learner_id and decisions.first_term_number = first_terms.term_number
    -- How long those who were carried over had subscribed is unknown, and so is their period.
    where decisions.is_decided and not first_terms.is_carried_over

),

-- Moving on to another contract censors the clock; it is no withdrawal.
enrolments as (

    select
        plan, unit, cohort, starts_on, renews, {{ traits }},
        term_days // 7 as whole_weeks,
        (ended_on - starts_on) // 7 + 1 as last_week,
        not exists (
            from {{ ref("contract_terms") }} as others
            where others.learner_id = terms.learner_id
                and others.starts_on <= {{ last_day_to_renew("terms.paid_until", "terms.renews") }}
                and {{ or_forever("others.paid_until") }} > terms.paid_until
        ) as ends_spell,
        count(*) as learners
    from terms
    where unit = 'week'
    group by all

),

weeks as (

    select
        *,
        unnest(generate_series(1, least(whole_weeks, last_week, ({{ as_of() }} - starts_on) // 7)))::integer as period
    from enrolments

),

-- A week counts once it is over, for its leavers and its stayers alike.
withdrawals as (

    select
        plan, unit, cohort, period,
        starts_on + 7 * period - 1 as due_on,
        starts_on + 7 * period + case when renews then {{ grace }} else 0 end as known_on,
        {{ traits }},
        learners as at_risk,
        case when ends_spell and period = last_week then learners else 0 end as leavers
    from weeks

)

select
    plan, unit, cohort, period, due_on, known_on, {{ traits }},
    sum(at_risk)::bigint as at_risk,
    sum(leavers)::bigint as leavers
from (from renewals union all by name from withdrawals)
where known_on <= {{ as_of() }}
group by all
