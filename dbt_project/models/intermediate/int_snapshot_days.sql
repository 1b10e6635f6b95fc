select {{ as_of() }} - 7 * weeks_back::integer as day
from generate_series(0, {{ setting("snapshot_weeks") }}) as weeks (weeks_back)
