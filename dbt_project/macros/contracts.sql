{# The last day on which a new term continues the spell. #}
{% macro last_day_to_renew(paid_until, renews) -%}
    ({{ or_forever(paid_until) }} + case when {{ renews }} then {{ var("grace_days") }} else 0 end)
{%- endmacro %}

{# What is known on the morning of `day`, from a row of `contract_states` and the end of the trial. #}
{% macro contract_state(day, state, trial_ends_on) -%}
    case
        when {{ state }}.past_terms > 0 and {{ day }} <= {{ or_forever(state ~ ".paid_until") }} then 'paid'
        when {{ state }}.past_terms > 0
            and {{ day }} <= {{ last_day_to_renew(state ~ ".paid_until", state ~ ".renews") }} then 'grace'
        when {{ state }}.past_terms > 0 then 'lapsed'
        when {{ day }} < {{ trial_ends_on }} then 'trial'
        else 'none'
    end
{%- endmacro %}
