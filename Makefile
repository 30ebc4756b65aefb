# Every target sets up what it needs, in .venv and build.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
export PATH := $(BIN):$(PATH)

.PHONY: build demo test lint bench clean

build: $(VENV)/.build
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --config-settings=build-dir=build/release .

demo: build $(VENV)/.demo
	$(BIN)/python examples/demo.py

# A process uses one SIMD tier, so the suite runs once for each tier that this CPU has.
test: build $(VENV)/.test
	for tier in $$($(BIN)/python -c 'from statkern._kernels.runtime.cpu import *; print(*usable_tiers())'); do \
	    STATKERN_SIMD=$$tier $(BIN)/python -m pytest -q -n auto --maxprocesses 4 $(ARGS) || exit; \
	done

lint: $(VENV)/.build $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $$(find _kernels -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
	$(BIN)/mypy --strict

# One topic: make bench TOPIC=moments
bench: build $(VENV)/.bench
	$(BIN)/python -m benchmarks $(TOPIC) --write $(ARGS)

clean:
	rm -rf build $(VENV)

$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	touch $@

# .venv/.<name> records that the dependency group of that name is installed.
$(addprefix $(VENV)/.,build demo test lint bench): $(VENV)/.%: pyproject.toml $(VENV)/.pip
	$(BIN)/pip install --quiet --group $*
	touch $@
