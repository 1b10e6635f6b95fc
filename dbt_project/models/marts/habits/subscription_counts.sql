select
    year(starts_on)::integer as year,
    first_plan as plan,
    count_if(spell_number = 1)::integer as new_subscriptions,
    count_if(spell_number > 1)::integer as reactivations
from {{ ref("spells") }}
group by all
