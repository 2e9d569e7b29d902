PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
STAGE := build/stage
OLDEST ?= build/oldest
AXE_VERSION := 4.14.1
AXE := build/axe/$(AXE_VERSION)
QUICK_TESTS := tests/models tests/data tests/cli tests/released tests/runtime/test_libraries.py tests/metrics

.PHONY: demo test test-oldest check bench schema axe screenshot

demo: $(READY)
	$(BIN)/audit run --defense cloak --attack attribute

# Without npm or Chromium, the tests that need them skip. In CI they fail.
test: check $(if $(shell command -v npm),axe)
	$(BIN)/python -m compileall -q audit attacks defenses metrics reports
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

# A quick part of the tests, with each dependency at its lower bound. It downloads several GB, so CI leaves it out.
# Old libraries use what their own dependencies have since deprecated, and Python shows users none of that.
test-oldest:
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/python scripts/lower_bounds.py > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/python -m pip install --quiet --no-compile --constraint $(OLDEST)/bounds.txt --editable '.[test]'
	OMP_NUM_THREADS=1 $(OLDEST)/bin/pytest -W ignore::DeprecationWarning $(QUICK_TESTS)

# Static checkers cannot follow the package-dir mapping, so they read a tree of links laid out as installed.
check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(STAGE)
	mkdir -p $(STAGE)/audit
	cd $(STAGE)/audit && ln -s ../../../audit/* ../../../defenses ../../../attacks ../../../metrics ../../../reports .
	cd $(STAGE) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p audit
	cd $(STAGE) && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

# ONLY="main_job jobs" picks some scripts.
bench: $(READY)
	$(BIN)/python benchmarks/everything.py $(ONLY)

schema: $(READY)
	$(BIN)/python scripts/write_schema.py

screenshot: $(READY)
	$(BIN)/python scripts/screenshot.py

axe: $(AXE)

$(AXE):
	mkdir -p build/axe
	npm install --prefix build/axe --no-save --no-package-lock --ignore-scripts --no-audit --no-fund axe-core@$(AXE_VERSION)
	touch $@

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
