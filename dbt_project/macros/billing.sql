{% macro days_per_month() -%} 30.4375 {%- endmacro %}

{# An exclusive end. 23:59:59 means the end of that day, unless the row also starts in that minute. #}
{% macro day_after(moment) -%}
    {%- set next_minute = "(" ~ moment ~ " + interval 1 minute)" -%}
    case
        when {{ learnloop.day_of("(starts_at + interval 1 minute)") }} = {{ learnloop.day_of("starts_at") }}
            then {{ learnloop.day_of(next_minute) }}
        else {{ learnloop.day_of(moment) }}
    end
{%- endmacro %}

{# Intake refuses a foreign currency that has no rate, so one without a rate is the report's own. #}
{% macro exchange_rate(currency) -%}
    {%- if learnloop.setting("exchange_rates") -%}
    case {{ currency }}
        {% for name, rate in learnloop.setting("exchange_rates").items() %} when '{{ name }}' then {{ rate }} {% endfor %}
        else 1
    end
    {%- else -%} 1 {%- endif -%}
{%- endmacro %}

{# The currency that amounts are in, once they are converted. #}
{% macro currency_code(currency) -%}
    {%- if learnloop.setting("currency") -%} '{{ learnloop.setting("currency") }}'
    {%- else -%} case {{ currency }} when '$' then 'USD' when '¥' then 'JPY' else {{ currency }} end
    {%- endif -%}
{%- endmacro %}

{#
    The day on which a contract's term number `terms` + 1 would begin, with its clock stopped during each of `pauses`.
    Every term counts from the first start, so 31 January leads to the last of February and then to 31 March.
    A pause on the very day puts off the next term's start, but not the last one's end.
#}
{% macro billing_day(terms, is_start) -%}
    list_reduce(
        pauses,
        lambda due, pause: struct_pack(
            starts_on := case
                when pause.starts_on {{ ">" if is_start else ">=" }} due.starts_on then due.starts_on
                when pause.ends_on is null then {{ learnloop.or_forever("null") if is_start else "due.starts_on" }}
                when pause.starts_on + to_months(date_diff('month', pause.starts_on, pause.ends_on)::integer) = pause.ends_on
                    then (due.starts_on + to_months(date_diff('month', pause.starts_on, pause.ends_on)::integer))::date
                else due.starts_on + (pause.ends_on - pause.starts_on)::integer
            end,
            ends_on := null::date
        ),
        struct_pack(
            starts_on := (starts_on + to_months({{ terms }} * coalesce(billing_months, 0)))::date
                + {{ terms }} * coalesce(billing_days, 0),
            ends_on := null::date
        )
    ).starts_on
{%- endmacro %}

{# True where a term is too late to continue the earlier ones of its `partition`. #}
{% macro follows_a_gap(partition, order) -%}
    coalesce(starts_on > max({{ learnloop.last_day_to_renew("held_until", "renews") }}) over (
        partition by {{ partition }} order by {{ order }} rows between unbounded preceding and 1 preceding
    ), true)
{%- endmacro %}
