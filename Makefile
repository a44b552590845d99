# Each target creates the environment that it needs in .venv.
PYTHON ?= $(shell command -v python3.15 || echo python3)
BIN := .venv/bin

.PHONY: run install test lint results

# make run ARGUMENTS="--corpus my-corpus.toml --methods fusion"
run: install
	$(BIN)/luigi --module pipeline FullEvaluation $(ARGUMENTS)

install: .venv/runtime.installed

test: .venv/development.installed
	$(BIN)/pytest --numprocesses auto --dist loadfile $(ARGUMENTS)

lint: .venv/development.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Regenerates the tables in docs/ from the manifests in CORPORA.
CORPORA ?= ../shared/corpora
results: .venv/development.installed
	CORPORA=$(CORPORA) $(BIN)/python benchmarks/update_results.py $(ARGUMENTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# uv installs the latest Luigi, which declares an older Python but works. pip would select 3.6.0.
$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

.venv/runtime.installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
	touch $@

.venv/development.installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[dev]"
	touch $@ .venv/runtime.installed
