# A thin front for CMake. Plain `make` names the Debian or Ubuntu packages that it lacks, and the
# targets that run the demo, the tests or the linters install theirs.
BUILD ?= build
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 3
BENCHES ?= calls overhead storms slowdown stacks files counters numa audit nodes page launchers healthy diagnosis cures
LIVE ?= tests/live
PYTHON ?= /usr/bin/python3
PYTEST = JOBVET_BUILD=$(BUILD) $(PYTHON) -B -m pytest -q
SOURCES = $(shell find src include tests examples bench -name '*.[ch]')
SCRIPTS = .ci/run scripts/* packaging/manual packaging/completion.bash tests/fuzz/run tests/lab/arm-pmu tests/lab/guest tests/lab/multinode tests/lab/slurm-lab tests/web/record-guest

.PHONY: all demo programs test test-sanitize test-lab test-install test-web lint-web fuzz package lint format docs bench clean

all:
	@scripts/packages --name-missing build
	cmake -S . -B $(BUILD)
	cmake --build $(BUILD) -j $(JOBS) --target jobvet

demo:
	@scripts/packages build
	@scripts/packages demo
	$(MAKE) all
	@scripts/demo $(BUILD)

programs:
	@scripts/packages build test
	cmake -S . -B $(BUILD) -DJOBVET_TESTS=ON $(CMAKE_OPTIONS)
	cmake --build $(BUILD) -j $(JOBS)

test: programs
	cd $(BUILD) && ctest -j $(JOBS) --output-on-failure
	$(PYTEST) -n 3 -m 'not alone' $(LIVE) tests/stored
	$(PYTEST) -m alone $(LIVE)

# test_probe_harm.py spends its time in the probe, which has no sanitizers, and a third MPI would run no
# more of jobvet's code.
test-sanitize: programs
	JOBVET_TEST_INTELMPI= $(MAKE) test BUILD=build-sanitize \
	    CMAKE_OPTIONS='-DJOBVET_SANITIZE=ON -DJOBVET_PROGRAMS_FROM=$(abspath $(BUILD))/programs' \
	    LIVE='$(filter-out %probe_harm.py,$(wildcard tests/live/*.py))'

test-lab: programs
	@scripts/packages lab
	$(PYTEST) -n 3 --dist loadfile -m 'not alone' tests/lab
	$(PYTEST) -m alone tests/lab

test-install:
	@scripts/packages build demo install
	$(PYTEST) tests/install

web/node_modules: web/package-lock.json
	@command -v npm >/dev/null || scripts/packages node
	cd web && npm ci --ignore-scripts
	@touch $@

test-web: programs web/node_modules
	@scripts/packages web
	$(PYTEST) tests/web

lint-web: web/node_modules
	cd web && npx eslint . && npx tsc

fuzz:
	@scripts/packages build fuzz
	cmake -S . -B build-fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug -DJOBVET_FUZZ=ON
	cmake --build build-fuzz -j $(JOBS) --target fuzzers
	tests/fuzz/run build-fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

package:
	@scripts/packages build
	@scripts/packages package
	$(MAKE) all
	JOBS=$(JOBS) scripts/package $(BUILD)

lint:
	@scripts/packages lint
	$(MAKE) programs CMAKE_OPTIONS=-DJOBVET_WERROR=ON
	scripts/layers
	@clang-format --dry-run --Werror $(SOURCES)
	@scripts/tidy --changed $(filter %.c,$(SOURCES))
	shellcheck $(SCRIPTS)
	$(PYTHON) -m flake8 tests bench
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy bench

format:
	@clang-format -i $(SOURCES)

docs: all
	$(BUILD)/jobvet explain --markdown >docs/findings.md
	$(BUILD)/jobvet explain --checks >docs/checks.md
	$(BUILD)/jobvet explain --words >docs/words.md
	sed -i '/^<!-- What follows/q' docs/metrics.md
	$(BUILD)/jobvet explain --metrics >>docs/metrics.md

bench: programs
	@scripts/packages lab bench
	for name in $(BENCHES); do $(PYTHON) -B bench/$$name.py $(BUILD) || exit; done

clean:
	rm -rf $(dir $(wildcard build/CMakeCache.txt build-*/CMakeCache.txt))
