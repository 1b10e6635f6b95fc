{# Raw tables hold UTC. A "day" is a calendar day in the configured zone. #}

{% macro as_of() -%}
    date '{{ learnloop.setting("as_of") }}'
{%- endmacro %}

{# Going through the epoch saves one of two calls to ICU, which is slow. #}
{% macro wall_clock(moment, zone) -%}
    timezone({{ zone }}, make_timestamptz(epoch_us({{ moment }})))
{%- endmacro %}

{% macro day_of(moment) -%}
    {%- if learnloop.setting("timezone") == "UTC" -%} ({{ moment }})::date
    {%- else -%} {{ learnloop.wall_clock(moment, "'" ~ learnloop.setting("timezone") ~ "'") }}::date
    {%- endif -%}
{%- endmacro %}

{# The day in the learner's own zone. `day` is that of the configured zone, and stands where there is no clock time. #}
{% macro own_day(moment, day, has_time, zone) -%}
    {%- if "learners.timezone" in learnloop.setting("supplied_columns") -%}
    case
        when {{ has_time }} and {{ zone }} <> '{{ learnloop.setting("timezone") }}'
            then {{ learnloop.wall_clock(moment, zone) }}::date
        else {{ day }}
    end
    {%- else -%} {{ day }}
    {%- endif -%}
{%- endmacro %}

{% macro is_past(moment) -%}
    {{ moment }} < timezone('UTC', timezone('{{ learnloop.setting("timezone") }}', {{ learnloop.as_of() }}::timestamp))
{%- endmacro %}

{# A value that is filled in after its row was written is unknown until it happens. #}
{% macro if_past(moment) -%}
    case when {{ learnloop.is_past(moment) }} then {{ moment }} end
{%- endmacro %}

{% macro or_forever(day) -%}
    coalesce({{ day }}, date '9999-01-01')
{%- endmacro %}
