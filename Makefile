# The front door. CMake does the building; each target first installs what it lacks.

JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
DIST ?= build/dist
PYTHON ?= python3
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CTEST_PARALLEL_LEVEL := $(JOBS)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

CTEST = ctest --output-on-failure --no-tests=error --test-dir
PORTS = aarch64 i386 wasm windows msvc macos
BENCHMARKS = $(patsubst bench/%/run,bench-%,$(wildcard bench/*/run))
files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))

# Each configuration has its own folder, build-<name>.
CHECKED = -DTICKWOOD_TESTS=ON -DTICKWOOD_WERROR=ON
options-asan = $(CHECKED) -DCMAKE_C_COMPILER=gcc -DTICKWOOD_SANITIZE=address,undefined
options-tsan = $(CHECKED) -DCMAKE_C_COMPILER=gcc -DTICKWOOD_SANITIZE=thread
options-gcc = $(CHECKED) -DCMAKE_C_COMPILER=gcc -DTICKWOOD_PYTHON=ON
options-clang = $(CHECKED) -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DTICKWOOD_BENCH=ON -DTICKWOOD_PYTHON=ON
options-fuzz = $(CHECKED) -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DTICKWOOD_FUZZ=ON \
               -DTICKWOOD_SANITIZE=address,undefined,fuzzer-no-link
cross = -DTICKWOOD_CORE_ONLY=ON --no-warn-unused-cli --toolchain cmake/cross/$(1).cmake
options-aarch64 = $(CHECKED) $(call cross,aarch64)
options-i386 = $(CHECKED) $(call cross,i386)
options-wasm = $(CHECKED) $(call cross,wasm)
options-windows = $(CHECKED) $(call cross,windows)
options-msvc = -DTICKWOOD_WERROR=ON -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER_LAUNCHER= \
               $(call cross,msvc)
options-macos = -DTICKWOOD_WERROR=ON -DCMAKE_C_COMPILER_LAUNCHER= $(call cross,macos)
options-bench = -DTICKWOOD_BENCH=ON -DTICKWOOD_PYTHON=ON

.NOTPARALLEL:
.PHONY: all demo installed install deb wheel amalgamation \
        test test-builds test-asan test-tsan test-gcc test-clang test-python test-slow test-cluster \
        test-install test-portable $(PORTS:%=test-%) \
        fuzz format lint lint-web bench bench-all $(BENCHMARKS) clean

all: need-build
	@cmake -S . -B build -G Ninja --log-level=WARNING
	@cmake --build build --target tickwood_program

demo: all
	@tools/demo build/tickwood

# All that is installed, so that `sudo make install` after it builds nothing as root.
installed: all
	@cmake --build build --target tickwood_installed

install: installed
	cmake --install build --prefix $(PREFIX)

deb: installed need-deb
	cpack --config build/CPackConfig.cmake -B build/deb
	@mkdir -p $(DIST) && mv build/deb/*.deb $(DIST)

wheel: need-build need-wheel
	python3 tools/build_wheel.py $(PYTHON) $(DIST)

amalgamation: need-amalgamation
	python3 tools/amalgamate.py $(DIST)

test: test-asan test-python

# Other compilers and sanitizers.
test-builds: test-tsan test-gcc test-clang

test-asan: configure-asan
	cmake --build build-asan
	$(CTEST) build-asan

test-tsan: configure-tsan
	cmake --build build-tsan --target $$(tools/list-tests build-tsan threads)
	$(CTEST) build-tsan -R threads

test-gcc: configure-gcc
	cmake --build build-gcc --target tests/core/all tests/ecs/all tests/cpp/all
	$(CTEST) build-gcc -L 'core|ecs|cpp'

test-clang: configure-clang
	cmake --build build-clang
	$(CTEST) build-clang -L 'cpp|core|ecs|space|net|expr|models'
	TICKWOOD_EVERY_ALLOCATION=ours $(CTEST) build-clang -R service_allocation

test-python: MARKS = not slow
test-slow: MARKS = slow
test-slow: need-firefox
test-python test-slow: configure-asan configure-gcc need-python need-browser
	cmake --build build-asan
	cmake --build build-gcc --target tickwood_installed tickwood_python abm_episodes readers_stream
	TICKWOOD_BUILD=build-asan TICKWOOD_OPTIMISED_BUILD=build-gcc pytest -n $(JOBS) -m "$(MARKS)"

# Not part of `make test`: it needs Java, and half a gigabyte of Spark.
test-cluster: configure-gcc need-cluster
	cmake --build build-gcc --target readers_scene tickwood_program tickwood_python
	TICKWOOD_BUILD=build-gcc pytest tests/cluster

# Nor are these: each builds the project several times over.
test-install: installed need-test need-deb need-wheel need-amalgamation need-python need-later-python
	pytest tests/install

test-portable: $(PORTS:%=test-%)

test-aarch64 test-i386 test-wasm: test-%: configure-%
	cmake --build build-$*
	$(CTEST) build-$*

test-windows: configure-windows
	cmake --build build-windows
	tests/portable/wine build-windows $(CTEST) build-windows
	tests/portable/wine build-windows tests/portable/windows build-windows

test-msvc: configure-msvc
	cmake --build build-msvc --target tickwood tickwood-models
	tests/portable/wine build-windows tests/portable/msvc build-msvc

test-macos: configure-macos
	cmake --build build-macos

# Each parser under libFuzzer, ASan and UBSan, for FUZZ_SECONDS each.
FUZZ_SECONDS ?= 300
fuzz: configure-fuzz
	tests/fuzz/run build-fuzz $(FUZZ_SECONDS)

format: need-lint need-python need-web
	@clang-format -i $(call files,'*.c' '*.h' '*.cpp' '*.hpp')
	ruff format
	ruff check --fix
	npm run --silent --prefix web format

lint: need-lint need-python configure-clang lint-web
	tools/check-layers
	@echo clang-format; clang-format --dry-run --Werror $(call files,'*.c' '*.h' '*.cpp' '*.hpp')
	ruff format --check
	ruff check
	tools/check-types
	tools/tidy build-clang $(JOBS)

lint-web: need-web
	npm run --silent --prefix web lint

bench: bench-ecs

bench-all: $(BENCHMARKS)

$(filter-out bench-ecs,$(BENCHMARKS)): need-python
bench-rest: need-wrk
bench-history: need-time
$(BENCHMARKS): bench-%: configure-bench
	@cmake --build build-bench >&2
	@bench/$*/run build-bench

clean:
	rm -rf build build-*/

configure-asan configure-tsan configure-gcc configure-clang configure-fuzz: need-test
configure-fuzz: need-fuzz
$(PORTS:%=configure-%): configure-%: need-build need-%
	@cmake -S . -B build-$* -G Ninja --log-level=WARNING $(options-$*) >&2
configure-gcc configure-clang configure-bench: need-python-headers
configure-%: need-build
	@cmake -S . -B build-$* -G Ninja --log-level=WARNING $(options-$*) >&2

need-%:
	@tools/install $* >&2
