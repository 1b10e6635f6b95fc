"""What the area `retention` tells the report's reader."""

from learnloop.areas.retention.topics import cohorts, groups, revenue, subscribers, value
from learnloop.findings import Topic

TOPICS = [
    Topic("Revenue", 10, revenue.recurring_revenue),
    Topic("Churn", 15, subscribers.churn),
    Topic("Conversion", 20, subscribers.conversion),
    Topic("Forecast", 25, revenue.forecast),
    Topic("Value", 28, value.lifetime_value),
    Topic("Cohorts", 40, cohorts.compare_cohorts),
    Topic("Who stays", 50, groups.who_stays),
]
