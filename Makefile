PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH):$(CURDIR)/.tools-s3/bin

.PHONY: serve test lint bench faults openapi redis

serve: .venv/.serve redis
	@exec $(BIN)/halfspace serve $(ARGS)

test: .venv/.dev redis
	$(BIN)/python -m halfspace.compiled
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench redis
	@scripts/install-program wrk
	$(BIN)/python -m benchmarks $(ARGS)

faults: .venv/.dev redis
	$(BIN)/python -m benchmarks.faults $(ARGS)

openapi: .venv/.serve
	$(BIN)/halfspace openapi > openapi.yaml

redis:
	@scripts/install-redis

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Halfspace needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.serve: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/.serve

# The peers get an environment of their own, since MLServer pins older libraries.
.venv/.bench: .venv/.dev benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --requirement benchmarks/peers/requirements.txt
	@touch $@
