"""The report, the work list and the learner pages over HTTP, and the same as JSON. Nothing here writes."""
