PYTHON ?= python$(shell cat .python-version)
# MLServer runs on no later Python.
PEERS_PYTHON ?= python3.12
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH):$(CURDIR)/.tools-s3/bin

.PHONY: serve test check-install lint bench faults openapi redis

serve: .venv/.serve $(if $(HALFSPACE_REDIS_URL)$(findstring --redis-url,$(ARGS)),,redis)
	@exec $(BIN)/halfspace serve $(ARGS)

test: .venv/.dev .venv-tools/.ready redis
	$(BIN)/python -m compileall -q halfspace service solvers store worker
	$(BIN)/python -m halfspace.compiled
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

check-install: .venv/.dev redis
	PYTHON=$(PYTHON) scripts/check-install $(ARGS)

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
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || \
		{ echo "Halfspace needs Python 3.14. Install it, or name it: make PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.serve: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/.serve

.venv-tools/.ready: tests/generator.txt
	$(PYTHON) -m venv .venv-tools
	.venv-tools/bin/pip install --quiet --requirement $<
	@touch $@

# The peers get an environment of their own, since MLServer pins older libraries.
.venv/.bench: .venv/.dev benchmarks/peers/requirements.txt
	$(PEERS_PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --requirement benchmarks/peers/requirements.txt
	@touch $@
