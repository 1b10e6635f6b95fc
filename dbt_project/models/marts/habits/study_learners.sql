with learners as (

    select
        *,
        case when household_id is null then 1 else count(*) over (partition by household_id) end as household_size
    from {{ ref("learners") }}

)

select learner_id
from learners
where true
    {% if setting("habits_study_trial_days") is not none %}
    and trial_ends_on - signed_up_on = {{ setting("habits_study_trial_days") }}
    {% endif %}
    {% if setting("habits_study_single_child") %} and household_size = 1 {% endif %}
    {% for name, test in [("min_age", ">="), ("max_age", "<=")] if setting("habits_study_" ~ name) is not none %}
    and coalesce(age {{ test }} {{ setting("habits_study_" ~ name) }}, true)
    {% endfor %}
    {% for name, test in [("from", ">="), ("until", "<")] if setting("habits_study_" ~ name) is not none %}
    and signed_up_on {{ test }} date '{{ setting("habits_study_" ~ name) }}'
    {% endfor %}
