{# Further numeric columns of the logs, each named `measure_...`. #}
{% macro measures(log=none) %}
    {% set by_log = learnloop.setting("measures") %}
    {{ return(by_log[log] if log else (by_log["sessions"] + by_log["launches"]) | unique | list) }}
{% endmacro %}

{# Floats added in parallel differ in their last digits from run to run; single precision hides that. #}
{% macro steady(expression) -%}
    ({{ expression }})::float
{%- endmacro %}

{% macro stock_left_after(days) -%}
    exp(-ln(2) * ({{ days }}) / {{ learnloop.setting("stock_half_life_days") }})
{%- endmacro %}

{# The columns of `learner_days` that look back 7 or 30 days. #}
{% macro recent_columns() %}
    {% set columns = [] %}
    {% for name in ["attendance", "events", "minutes", "score", "mood", "difficulty", "game_share"] %}
        {% do columns.extend([name ~ "_7d", name ~ "_30d"]) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{# In `learner_days`: a running sum now, less the same sum `days` ago. #}
{% macro recent_total(column, days) -%}
    (coalesce(back_0.{{ column }}, 0) - coalesce(back_{{ days }}.{{ column }}, 0))
{%- endmacro %}
