from datetime import date

import polars as pl

from tests.support.toys import everyone, step


def test_every_output_has_its_day_and_steps_can_still_join_outputs(run_steps, toy_home):
    def joined(inputs):
        return inputs["first"].join(inputs["first"].drop("chance"), "learner_id").collect()

    run_steps([step("first", everyone), step("second", joined, ["first"])], as_of=date(2025, 3, 1))
    outputs = {path.stem: pl.read_parquet(path) for path in toy_home.outputs.glob("*.parquet")}
    assert outputs.keys() >= {"first", "second", "intake_files", "rejected_rows"}
    assert {table.schema["as_of"] for table in outputs.values()} == {pl.Date}
    assert {day for table in outputs.values() for day in table["as_of"]} == {date(2025, 3, 1)}
    assert outputs["second"].columns == ["learner_id", "chance", "as_of"]
