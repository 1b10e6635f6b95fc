select content_id, course from {{ ref("stg_course_items") }}
