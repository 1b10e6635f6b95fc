select
    month,
    {% for name in ["opening", "new", "reactivated", "churned", "completed", "closing", "undecided", "cancelled", "lapsed"] %}
    sum("{{ name }}")::bigint as "{{ name }}",
    {% endfor %}
    round(sum(recurring_revenue), 2) as recurring_revenue
from {{ ref("plan_ledger") }}
group by month
order by month
