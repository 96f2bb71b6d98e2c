# `make` runs the workflow and `make test` the tests. Each builds .venv first if need be.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
CORES ?= all
CONFIG ?=
VENV ?= .venv
# Looked up before the environment joins the PATH, since that may be an older Python's.
INTERPRETER := $(shell command -v $(PYTHON))
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: all install test test-long lint constraints

all: install
	$(VENV)/bin/snakemake --cores $(CORES) --rerun-incomplete $(ARGS) $(if $(CONFIG),--configfile $(CONFIG))

install: $(VENV)/installed

# An environment of another Python, or a half-made one, is made anew.
$(VENV)/ready-$(VERSION): constraints.txt
	@$(VENV)/bin/python$(VERSION) -m pip --version > /dev/null 2>&1 || { \
		'$(INTERPRETER)' --version 2> /dev/null | grep -qF 'Python $(VERSION).' || { \
			echo '$(PYTHON) is missing or is not Python $(VERSION). Run `uv python install $(VERSION)`, or `make PYTHON=its/path`.' >&2; exit 1; }; \
		'$(INTERPRETER)' -m venv --clear $(VENV); }
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt uv
	touch $@

$(VENV)/installed: $(VENV)/ready-$(VERSION) pyproject.toml
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --compile-bytecode --constraints constraints.txt --editable '.[test,lint,slurm]'
	touch $@

# The tests start hundreds of processes. Without bytecode, as under PYTHONDONTWRITEBYTECODE, each would compile the source.
test: WHICH = not long
test-long: WHICH = long
test test-long: install
	$(VENV)/bin/python -m compileall -q src
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses auto --dist loadfile --no-loadscope-reorder -m '$(WHICH)' $(ARGS)

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/snakemake --lint

# Pin the latest release of every library.
constraints: $(VENV)/ready-$(VERSION)
	echo uv | $(VENV)/bin/uv pip compile --quiet --python $(VENV) --upgrade --no-header --no-annotate \
		--extra test --extra lint --extra slurm --output-file constraints.txt pyproject.toml -
