UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: setup demo test lint

setup: $(UV)
	$(UV) sync --quiet

demo: setup
	.venv/bin/learnloop demo

# Two workers, each with spinning thread pools, would fight over two cores.
test: setup
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -n 2 --dist loadgroup

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/python scripts/write_reference.py --check

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
