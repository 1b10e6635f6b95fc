import polars as pl

from learnloop.home import Home
from learnloop.upkeep.migration import migrate


def test_the_risk_history_of_0_2_takes_the_new_spelling_of_ids(tmp_path):
    home = Home(tmp_path)
    home.update_record(format_version=1)
    (path := home.history / "reengagement" / "2025-03-01.parquet").parent.mkdir(parents=True)
    pl.DataFrame({"learner_id": ["Ann@Example.com", "Bob"], "p_active_7d": [0.2, 0.7]}).write_parquet(path)
    migrate(home, home.settings())
    assert dict(pl.read_parquet(path).rows()) == {"ann@example.com": 0.2, "Bob": 0.7}
