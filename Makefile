# Every target sets up what it needs, in .venv and build.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
export PATH := $(BIN):$(PATH)

.PHONY: build demo test lint bench clean
.PHONY: test-stubs test-old-cpus test-races test-sanitized test-clang test-arm test-packages

build: $(VENV)/.build
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --config-settings=build-dir=build/release .

demo: build $(VENV)/.demo
	$(BIN)/python examples/demo.py

# A process uses one SIMD tier, so the suite runs once for each tier that this CPU has.
test: build test-stubs $(VENV)/.test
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

# The targets down to `clean` are described in docs/platforms.md.
PYTEST := -m pytest -q -p no:cacheprovider
KERNEL_TESTS := $(PYTEST) $(addprefix --ignore=tests/,parts runtime embedding/test_examples.py test_docs.py)
# The plugin of Hypothesis parses the loaded modules, which takes minutes under emulation.
EMULATED_TESTS := $(PYTEST) -p no:hypothesispytest @tests/emulated.txt
TIERS ?= baseline,avx2,avx512
comma := ,

# Builds with the given Meson options, and installs in build/<target>/site.
define build_variant
	meson setup --reconfigure build/$@ --prefix=$(CURDIR)/build/$@ -Dtiers=$(TIERS) \
	    -Dpython.platlibdir=site -Dpython.purelibdir=site $(1) > /dev/null
	meson compile -C build/$@ $(if $(JOBS),-j $(JOBS))
	meson install -C build/$@ --no-rebuild --quiet
endef

# Runs the kernel tests of that build on each tier, with the given variables set.
define test_variant
	for tier in $(subst $(comma), ,$(TIERS)); do \
	    $(1) PYTHONPATH=$(CURDIR)/build/$@/site STATKERN_SIMD=$$tier python $(KERNEL_TESTS) $(ARGS) || exit; \
	done
endef

# Nehalem has no AVX, and Haswell no AVX-512. Each must choose its own tier.
test-old-cpus: build $(VENV)/.test
	qemu-x86_64 -cpu Nehalem $(BIN)/python $(EMULATED_TESTS) $(ARGS)
	qemu-x86_64 -cpu Haswell-noTSX,check=off $(BIN)/python $(EMULATED_TESTS) $(ARGS)

test-races:
	mkdir -p build
	$(CXX) -std=c++17 -O1 -g -fsanitize=thread -pthread -I_kernels -o build/pool_races \
	    tests/runtime/pool_races.cpp _kernels/runtime/thread_pool.cpp
	TSAN_OPTIONS=halt_on_error=1 setarch --addr-no-randomize build/pool_races

# Python is not built with the sanitizer, so its runtime is preloaded. Python frees little at exit.
SANITIZED := -Db_sanitize=address,undefined -Db_lundef=false -Ddebug=true -Doptimization=1 \
    -Dcpp_args='-g1 -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS'
SANITIZER_RUNTIME = LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
    PYTHONMALLOC=malloc PYTEST_ADDOPTS=--capture=sys
test-sanitized: $(VENV)/.build $(VENV)/.test
	$(call build_variant,$(SANITIZED))
	$(call test_variant,$(SANITIZER_RUNTIME))

test-clang: export CXX := ccache clang++
test-clang: $(VENV)/.build $(VENV)/.test
	$(call build_variant)
	$(call test_variant)

ARM_ROOT := $(CURDIR)/build/arm-root
test-arm: $(VENV)/.build $(ARM_ROOT)/cross.ini
	$(call build_variant,--cross-file $(ARM_ROOT)/cross.ini)
	PYTHONPATH=$(CURDIR)/build/$@/site $(ARM_ROOT)/python $(EMULATED_TESTS) @tests/emulated_arm.txt $(ARGS)

$(ARM_ROOT)/cross.ini: tools/arm_root.sh | $(VENV)/.build
	tools/arm_root.sh $(ARM_ROOT)

FORMS ?= sdist wheel git
test-packages:
	PYTHON=$(PYTHON) tools/try_packages.sh $(FORMS)

test-stubs: build $(VENV)/.lint
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml --ignore-unused-allowlist \
	    --allowlist tools/stubtest_allowlist.txt statkern._kernels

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
