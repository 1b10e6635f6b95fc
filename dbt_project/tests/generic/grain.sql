{# One row per `columns`. Models read the table in this order, so that two runs agree. #}
{% test grain(model, columns) %}
select {{ columns | join(", ") }}
from {{ model }}
group by all
having count(*) > 1
{% endtest %}
