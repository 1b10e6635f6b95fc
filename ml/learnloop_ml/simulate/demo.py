"""The demo's business, which has things to find."""

from learnloop_ml.simulate.truth import Truth

DEMO = Truth(
    subscribe_base=-4.6,
    renew_base=-0.5,
    better_cohort_days=330,
    better_cohort_effect=1.7,
    sprinter_share=0.2,
    late_starter_share=0.2,
    welcome_days=300,
    welcome_effect=1.0,
)

PLANTED = (
    "learners who signed up in the last 11 months renew more often, a welcome pack works, and new learners "
    "fall into several types"
)
