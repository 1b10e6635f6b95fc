models:
  - name: assignments
    description: One row per experiment and learner, with their first assignment.
    columns:
      - {name: experiment, description: "The experiment's name, as the input writes it."}
      - {name: learner_id, description: '{{ doc("learner_id") }}'}
      - {name: variant, description: The first variant. Empty where two came at the same moment.}
      - {name: assigned_on, description: The day of the first assignment.}
      - {name: household, description: "The sampled unit: the household, or else the learner."}
      - {name: is_in_two_arms, description: Whether the input gives the learner more than one variant.}
      - name: was_active_only_before
        description: Whether the learner was active that day, but only before the moment of assignment.
    data_tests:
      - grain:
          name: assignments_grain
          description: A learner counts once in an experiment.
          arguments: {columns: [experiment, learner_id]}

unit_tests:
  - name: the_first_assignment_counts
    model: assignments
    given:
      - input: ref('learners')
        rows: [{learner_id: moved, household_id: h}]
      - input: ref('int_activity')
        rows:
          - {learner_id: moved, day: 2024-01-01, started_at: "2024-01-01 09:00:00", has_time: true}
          - {learner_id: twice, day: 2024-01-01, started_at: "2024-01-01 00:00:00", has_time: false}
      - input: ref('stg_assignments')
        format: csv
        rows: |
          experiment,learner_id,variant,assigned_at,assigned_on
          e,moved,new,2024-01-01 17:00:00,2024-01-01
          e,moved,control,2024-01-05 17:00:00,2024-01-05
          e,twice,control,2024-01-01 17:00:00,2024-01-01
          e,twice,control,2024-01-02 17:00:00,2024-01-02
          e,tied,control,2024-01-01 00:00:00,2024-01-01
          e,tied,new,2024-01-01 00:00:00,2024-01-01
    expect:
      format: csv
      rows: |
        learner_id,variant,assigned_on,household,is_in_two_arms,was_active_only_before
        moved,new,2024-01-01,household h,true,true
        twice,control,2024-01-01,learner twice,false,false
        tied,,2024-01-01,learner tied,true,false

  - name: a_large_household_in_both_arms_is_a_placeholder
    model: assignments
    overrides: {vars: {outreach_largest_household: 1}}
    given:
      - input: ref('learners')
        rows:
          - {learner_id: a, household_id: unknown}
          - {learner_id: b, household_id: unknown}
          - {learner_id: c, household_id: school}
          - {learner_id: d, household_id: school}
      - {input: ref('int_activity'), rows: []}
      - input: ref('stg_assignments')
        format: csv
        rows: |
          experiment,learner_id,variant,assigned_at
          e,a,new,2024-01-01 00:00:00
          e,b,control,2024-01-01 00:00:00
          e,c,new,2024-01-01 00:00:00
          e,d,new,2024-01-01 00:00:00
    expect:
      rows: [{household: learner a}, {household: learner b}, {household: household school}, {household: household school}]
