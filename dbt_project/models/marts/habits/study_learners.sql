with learners as (

    select
        *,
        case when household_id is null then 1 else count(*) over (partition by household_id) end as household_size
    from {{ ref("learners") }}

)

select learner_id
from learners
where true
    {% if var("habits_study_trial_days") is not none %}
    and trial_ends_on - signed_up_on = {{ var("habits_study_trial_days") }}
    {% endif %}
    {% if var("habits_study_single_child") %} and household_size = 1 {% endif %}
    {% for setting, test in [("min_age", ">="), ("max_age", "<=")] if var("habits_study_" ~ setting) is not none %}
    and coalesce(age {{ test }} {{ var("habits_study_" ~ setting) }}, true)
    {% endfor %}
    {% for setting, test in [("from", ">="), ("until", "<")] if var("habits_study_" ~ setting) is not none %}
    and signed_up_on {{ test }} date '{{ var("habits_study_" ~ setting) }}'
    {% endfor %}
