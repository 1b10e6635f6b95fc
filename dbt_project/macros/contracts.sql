{# The last day on which a new term continues the spell. #}
{% macro last_day_to_renew(paid_until, renews) -%}
    ({{ learnloop.or_forever(paid_until) }} + case when {{ renews }} then {{ learnloop.setting("grace_days") }} else 0 end)
{%- endmacro %}

{# Gives each `learner_id` and `day` of `rows` its row of `contract_states`, as `states`. #}
{% macro join_contract_states(rows) -%}
    left join {{ ref("contract_states") }} as states
        on {{ rows }}.learner_id = states.learner_id
        and {{ rows }}.day >= states.from_day and {{ rows }}.day < {{ learnloop.or_forever("states.until_day") }}
{%- endmacro %}

{# What is known on the morning of `day`, from a row of `contract_states` and the end of the trial. #}
{% macro contract_state(day, state, trial_ends_on) -%}
    case
        when {{ state }}.past_terms > 0 and {{ day }} <= {{ learnloop.or_forever(state ~ ".paid_until") }} then 'paid'
        when {{ state }}.past_terms > 0
            and {{ day }} <= {{ learnloop.last_day_to_renew(state ~ ".paid_until", state ~ ".renews") }} then 'grace'
        when {{ state }}.past_terms > 0 then 'lapsed'
        when {{ day }} < greatest({{ trial_ends_on }}, {{ state }}.trial_until) then 'trial'
        else 'none'
    end
{%- endmacro %}

{# The terms that buy more time: not add-ons, nor those that lie inside another. #}
{% macro extending_terms() %}
    select *
    from {{ ref("contract_terms") }}
    where is_addon is not true
    window earlier as (
        partition by learner_id, spell_number order by starts_on, paid_until desc nulls first, term_number desc
        rows between unbounded preceding and 1 preceding
    )
    qualify coalesce({{ learnloop.or_forever("paid_until") }} > max({{ learnloop.or_forever("paid_until") }}) over earlier, true)
{% endmacro %}
