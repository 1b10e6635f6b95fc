{# The columns of `active_days` that make a daily series. #}
{% macro activity_series() %}
    {{ return(["sessions", "completions", "games", "launches", "completed_launches", "minutes"] + learnloop.measures()) }}
{% endmacro %}

{# How many days from sign-up the series cover. #}
{% macro series_days() -%}
    {{ 14 * learnloop.setting("segments_fortnights") }}
{%- endmacro %}
