"""One spelling for each person's id."""

import re

# Python and DuckDB read this pattern alike.
ADDRESS = r"[^@ ]+@[^@ ]+\.[^@ ]+"
PERSON_COLUMNS = ("learner_id", "other_id", "household_id")


def canonical_id(text: str) -> str:
    """An id that is an e-mail address in lower case, and any other id as it is."""
    if not re.fullmatch(ADDRESS, text):
        return text
    # Letter by letter, as DuckDB does it: Python's own rule turns İ into two characters and has a final sigma.
    return text.lower() if text.isascii() else "".join(letter.lower()[0] for letter in text)


def canonical_id_sql(text: str) -> str:
    """SQL that does what `canonical_id` does to the expression `text`."""
    is_address = f"contains({text}, '@') and regexp_full_match({text}, '{ADDRESS}')"
    return f"case when {is_address} then lower({text}) else {text} end"
