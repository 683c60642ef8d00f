# Each target sets up what it needs inside $(VENV) and $(BUILD). It takes Python 3.10 or later,
# make and a C++17 compiler.
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build
SUITES ?= dense  # and any other arguments of bench/run.py
TESTS ?=  # for pytest under Wine, in place of the whole suite

export PATH := $(abspath $(VENV))/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)
export BUILD
PY := $(VENV)/bin/python
CPP_FILES = $(shell find cpp tests bench examples -name '*.[ch]pp')

.PHONY: demo test lint format bench stress asan sanitize portability windows macos musl workflow fuzz package install clean

demo: install $(VENV)/has-demo
	$(PY) examples/quickstart.py

# The tests run side by side, where threads that spin would hold up each other's.
test: export OMP_WAIT_POLICY = passive
test: export OPENBLAS_NUM_THREADS = 1
test: install $(VENV)/has-test
	$(VENV)/bin/cmake --build $(BUILD)/python
	$(VENV)/bin/ctest --test-dir $(BUILD)/python --output-on-failure --parallel $(CMAKE_BUILD_PARALLEL_LEVEL)
	$(PY) -m pytest --numprocesses auto --dist loadgroup

stress: install $(VENV)/has-test
	$(PY) tests/stress/run.py

lint: install $(VENV)/has-test $(VENV)/has-lint
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/clang-format --dry-run --Werror $(CPP_FILES)
	$(PY) -m mypy
	$(PY) -m mypy.stubtest eigenpca._core --allowlist tests/stubtest-allowlist.txt
	$(PY) .ci/tidy.py $(BUILD)/python

format: $(VENV)/has-lint
	$(VENV)/bin/ruff format
	$(VENV)/bin/clang-format -i $(CPP_FILES)

# These two variables would hold the peers to a slow BLAS kernel.
bench: install $(VENV)/has-bench
	$(VENV)/bin/cmake --build $(BUILD)/python --target eigenpca_native eigenpca_limits
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(PY) bench/run.py --programs $(BUILD)/python/bench $(SUITES)

# docs/platforms.md and docs/architecture.md say what each of these needs from the system.
asan: $(VENV)/has-build
	bash .ci/variant sanitize

sanitize: asan
	bash .ci/variant races

fuzz: $(VENV)/has-build
	bash .ci/variant fuzz

portability: install windows macos musl workflow
	for variant in parent emulated aarch64 clang openblas mkl; do bash .ci/variant $$variant || exit; done

windows: $(VENV)/has-build
	bash .ci/windows $(TESTS)

macos: $(VENV)/has-portability
	bash .ci/variant macos-arm64
	bash .ci/variant macos-x86_64

musl: $(VENV)/has-portability
	bash .ci/variant musl

workflow:
	actionlint

package: $(VENV)/has-package
	bash .ci/package

install: $(VENV)/has-build
	$(PY) -m pip install --quiet --no-build-isolation . -Cbuild-dir=$(BUILD)/python -Cbuild.targets=_core \
	  -Ccmake.define.EIGENPCA_TESTS=ON -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON

clean:
	rm -rf $(VENV) $(BUILD)

$(VENV)/has-%: pyproject.toml | $(PY)
	$(PY) -m pip install --quiet --group $*
	touch $@

$(PY):
	$(PYTHON) -m venv $(VENV)
	$(PY) -m pip install --quiet 'pip>=25.1'
