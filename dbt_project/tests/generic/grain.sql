{# One row per `columns`. Models read the table in this order, so that two runs agree. #}
{% test grain(model, columns) %}
{% set key = columns | join(", ") %}
select {{ key }}
from {{ model }}
-- Distinct hashes prove distinct keys, in half the time.
where (select count(distinct hash({{ key }})) < count(*) from {{ model }})
group by all
having count(*) > 1
{% endtest %}
