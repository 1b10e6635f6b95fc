"""The words that tables and charts share."""

NO_SHOWS = "No-shows"
"""Those with no activity in their first fortnight. They are set aside before the rest are clustered."""
INACTIVE = "Inactive"
"""Stands in for the type in a later fortnight without activity."""


def series_words(series: str) -> str:
    known = {"active": "active days", "friend_density": "links among friends", "core_share": "well-connected friends"}
    return known.get(series, series.removeprefix("measure_").replace("_", " "))
