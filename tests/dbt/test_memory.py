import pytest

from learnloop.dbt.memory import memory_gb
from learnloop.settings import Settings
from learnloop.util.database import available_gb


def test_the_limit_is_half_of_what_the_process_is_allowed(monkeypatch):
    # A test cannot make a cgroup. DuckDB finds a Slurm job's limit, in MB, in the same step as a container's.
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")
    available_gb.cache_clear()
    try:
        assert memory_gb(Settings()) == pytest.approx(0.5, abs=0.03)
    finally:
        available_gb.cache_clear()
