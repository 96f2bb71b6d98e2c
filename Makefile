# `make` runs the workflow and `make test` the tests. Each builds .venv first if need be.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
CORES ?= all
CONFIG ?=
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: all install test lint constraints

all: install
	$(VENV)/bin/snakemake --cores $(CORES) --rerun-incomplete $(ARGS) $(if $(CONFIG),--configfile $(CONFIG))

install: $(VENV)/installed

$(VENV)/bin/uv: .python-version
	@$(PYTHON) -c '' 2> /dev/null || { echo 'Python $(VERSION) is needed: run `uv python install $(VERSION)`, or `make PYTHON=its/path`.' >&2; exit 1; }
	$(PYTHON) -m venv --clear $(VENV)
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt uv

$(VENV)/installed: $(VENV)/bin/uv pyproject.toml constraints.txt
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --compile-bytecode --constraints constraints.txt --editable '.[test,lint,slurm]'
	touch $@

test: install
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses auto --dist loadfile $(ARGS)

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/snakemake --lint

# Pin the latest release of every library.
constraints: $(VENV)/bin/uv
	echo uv | $(VENV)/bin/uv pip compile --quiet --python $(VENV) --upgrade --no-header --no-annotate \
		--extra test --extra lint --extra slurm --output-file constraints.txt pyproject.toml -
