# Every target sets up what it needs: system packages, a virtual environment in .venv, and a build.

PYTHON ?= python3
export CLANG ?= clang++-19
FUZZ_SECONDS ?= 600
PROPERTY_SECONDS ?= 3600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/targets/*.cc)))
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# Lets checkouts in different places share compiled objects.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime

CXX_FILES = $(shell find bench bindings include src tests $(wildcard fuzz) examples -name '*.cc' -o -name '*.h')
LAUNCHER = $(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
CONFIGURE = cmake -G Ninja --log-level=WARNING -DPENNON_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python \
            $(LAUNCHER)
WERROR = $(if $(CI),ON,OFF)
JOBS ?= $(shell nproc)
NINJA = ninja -j $(JOBS)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
# The tests that lean most on pyarrow run a second time, beside its oldest release that is supported.
WITH_OLDEST_PYARROW ?= $(addprefix tests/python/,cli/test_cli_tables.py manual/test_docs.py sources \
                         tables/test_pushdown.py values/test_frames.py) -k 'not every_type'
# The tests make many small files, which is faster in memory.
SCRATCH ?= $(shell test "$$(df --output=avail -BG /dev/shm | tr -dc 0-9)" -ge 16 && echo /dev/shm || echo /tmp)
# One test that takes longer counts as hung, and fails. 0 sets no limit.
TEST_SECONDS ?= 0
CTEST = TMPDIR=$(SCRATCH) ctest --output-on-failure --timeout $(TEST_SECONDS) -j $(JOBS) --test-dir
PYTEST = TMPDIR=$(SCRATCH) pytest -q -o tmp_path_retention_policy=failed -o faulthandler_timeout=$(TEST_SECONDS)
# Clang compiles a whole layer without optimisation much faster than the usual build does.
SANITIZED = -DPENNON_TESTS=ON -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_CXX_COMPILER=$(CLANG) -DPENNON_UNITY=LAYER
# The sanitizers need addresses that are not randomised. QUICK=1 thins the exhaustive tests out.
SANITIZED_CTEST = $(if $(QUICK),PENNON_QUICK_TESTS=1) setarch -R env $(CTEST)

.PHONY: demo test bench bench-codecs bench-ray lint style tidy format build wheel test-packages \
        test-aarch64 sanitize build-sanitize tsan build-tsan fuzz properties manual downloads clean

demo: build .venv/demo.stamp
	python examples/flights.py

test: build .venv/test.stamp build/minilm build/oldest.stamp
	scripts/system-packages.sh test
	scripts/conda-packages.sh minio
	$(CONFIGURE) -B build/dev -DPENNON_TESTS=ON
	$(NINJA) -C build/dev
	$(CTEST) build/dev
	$(PYTEST) -n $(JOBS) --ignore tests/python/on_ray
	PYTHONPATH=$(CURDIR)/build/oldest/site-packages $(PYTEST) -n $(JOBS) $(WITH_OLDEST_PYARROW)
	scripts/loopback-only.sh env $(PYTEST) tests/python/on_ray

# Each round draws fresh histories. A failure ends the run, and prints its smallest form.
properties: build .venv/test.stamp
	end=$$(($$(date +%s) + $(PROPERTY_SECONDS))); while [ $$(date +%s) -lt $$end ]; do \
	  scripts/loopback-only.sh pytest -q --hypothesis-profile fresh \
	    tests/python/histories/test_histories.py || exit; \
	done

bench: build .venv/bench.stamp
	scripts/conda-packages.sh minio
	python bench/run.py $(WORKLOADS)
	$(if $(WORKLOADS),,$(MAKE) bench-ray)

bench-ray: build .venv/test.stamp build/lance-ray.stamp
	scripts/loopback-only.sh python bench/ray_run.py

bench-codecs: build
	scripts/system-packages.sh test
	$(CONFIGURE) -B build/dev -DPENNON_TESTS=ON
	$(NINJA) -C build/dev codec_benchmarks
	build/dev/bench/codec_benchmarks

# QUICK=1 builds wheels without optimisation, which are only for testing and stay out of dist/.
WHEELS = $(if $(QUICK),build/quick-wheels,dist)
wheel: .venv/build.stamp .venv/package.stamp
	scripts/build-wheels.sh $(WHEELS) $(if $(QUICK),None LAYER,Release FOLDER)

# QUICK=1 also takes clang for the C++ package, and leaves out the installs from source.
test-packages: wheel .venv/test.stamp .venv/lint.stamp build/wheelhouse.stamp
	scripts/system-packages.sh clang
	scripts/conda-packages.sh arrow
	scripts/conda-packages.sh minio
	scripts/conda-packages.sh python-3.14
	PENNON_WHEELS=$(WHEELS) $(if $(QUICK),CXX=$(CLANG)) \
	  pytest -q -o faulthandler_timeout=$(TEST_SECONDS) -n $(JOBS) --dist loadfile tests/packages \
	  $(if $(QUICK),-k 'not from_source')

test-aarch64: .venv/build.stamp
	scripts/system-packages.sh test
	scripts/system-packages.sh aarch64
	test -d build/aarch64/pyarrow || pip install --quiet --target build/aarch64 --no-deps \
	  --platform manylinux_2_28_aarch64 "$$(pip freeze | grep ^pyarrow==)"
	cmake -G Ninja --log-level=WARNING -S tests/aarch64 -B build/aarch64 $(LAUNCHER) \
	  -DPENNON_PYARROW=$(CURDIR)/build/aarch64/pyarrow
	$(NINJA) -C build/aarch64
	$(CTEST) build/aarch64

sanitize: build-sanitize
	scripts/conda-packages.sh minio
	$(SANITIZED_CTEST) build/asan

build-sanitize: .venv/build.stamp
	scripts/system-packages.sh test
	scripts/system-packages.sh clang
	$(CONFIGURE) -B build/asan $(SANITIZED) -DPENNON_SANITIZE=address,undefined
	$(NINJA) -C build/asan cpp_tests

# The sanitizer cannot see Arrow's own allocator reuse memory, so the system's takes its place.
tsan: export ARROW_DEFAULT_MEMORY_POOL = system
tsan: export TSAN_OPTIONS = suppressions=$(CURDIR)/tests/tsan.supp
tsan: build-tsan
	setarch -R build/tsan/tests/api_test --gtest_filter='Concurrency.*'
	$(SANITIZED_CTEST) build/tsan --tests-regex '^job/' --no-tests=error

build-tsan: .venv/build.stamp
	scripts/system-packages.sh test
	scripts/system-packages.sh clang
	$(CONFIGURE) -B build/tsan $(SANITIZED) -DPENNON_SANITIZE=thread
	$(NINJA) -C build/tsan api_test job_test

fuzz: .venv/build.stamp
	scripts/system-packages.sh clang
	$(CONFIGURE) -B build/fuzz -DPENNON_FUZZ=ON -DPENNON_SANITIZE=address,undefined \
	  -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_CXX_COMPILER=$(CLANG)
	$(NINJA) -C build/fuzz $(FUZZ_TARGETS:%=fuzz_%)
	echo $(FUZZ_TARGETS) | xargs -n 1 -P $(shell nproc) fuzz/run.sh build/fuzz $(FUZZ_SECONDS)

manual: .venv/manual.stamp
	mkdir -p build/pages
	ln -sfr README.md CHANGELOG.md CONTRIBUTING.md LICENSE docs examples build/pages/
	NO_MKDOCS_2_WARNING=1 mkdocs build

lint: style tidy

style: build .venv/test.stamp .venv/lint.stamp
	@clang-format --dry-run --Werror $(CXX_FILES)
	ruff format --check
	ruff check
	mypy
	python scripts/check_layers.py
	python scripts/check_names.py

tidy: .venv/build.stamp .venv/lint.stamp
	scripts/system-packages.sh test
	$(CONFIGURE) -B build/tidy -DPENNON_TESTS=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DPENNON_UNITY=LAYER
	python scripts/tidy.py build/tidy $(if $(QUICK),--quick)

format: .venv/lint.stamp
	@clang-format -i $(CXX_FILES)
	ruff check --fix --quiet --exit-zero
	ruff format

# Builds the extension, and makes the checkout importable in the environment. UNITY=OFF compiles
# each file by itself from then on.
build: .venv/build.stamp
	test -f build/dev/build.ninja -a -z "$(UNITY)" || \
	  $(CONFIGURE) -B build/dev -DPENNON_WERROR=$(WERROR) $(UNITY:%=-DPENNON_UNITY=%)
	$(NINJA) -C build/dev native_stub
	ln -sfr build/dev/python/_native.* build/dev/python/libpennon_*.so python/pennon/
	echo $(CURDIR)/python > "$$(python -c 'import site; print(site.getsitepackages()[0])')/pennon.pth"

# The Python and conda packages that the linters and tests otherwise install when they need them.
downloads: build/minilm .venv/test.stamp .venv/lint.stamp .venv/package.stamp build/oldest.stamp \
           build/wheelhouse.stamp .venv/manual.stamp
	for set in minio arrow toolchain old-libstdc++ python-3.11 python-3.12 python-3.14; do \
	  scripts/conda-packages.sh $$set; \
	done

.venv/pyvenv.cfg:
	PYTHON=$(PYTHON) scripts/system-packages.sh build
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'

.venv/%.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --group $*
	touch $@

# The model of examples/pipeline.py. Where it cannot be had, that example's test is skipped.
build/minilm: | .venv/test.stamp
	hf download --quiet --local-dir $@ Xenova/all-MiniLM-L6-v2 onnx/model.onnx tokenizer.json || rm -rf $@

# What the tests of the packages install, for each Python that they use.
build/wheelhouse.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip download --quiet --dest build/wheelhouse --group build --group package
	$(BIN)/pip download --quiet --dest build/wheelhouse --group oldest
	for set in '3.11 --group runtime' '3.12 --group runtime --group oldest' '3.14 --group runtime'; do \
	  $(BIN)/pip download --quiet --dest build/wheelhouse --only-binary :all: --python-version $$set || exit; \
	done
	touch $@

build/oldest.stamp: pyproject.toml | .venv/pyvenv.cfg
	rm -rf build/oldest
	$(BIN)/pip install --quiet --no-deps --target build/oldest/site-packages --group oldest
	touch $@

build/lance-ray.stamp: pyproject.toml | .venv/pyvenv.cfg
	rm -rf build/lance-ray
	$(BIN)/pip install --quiet --no-deps --target build/lance-ray --group lance-ray
	touch $@

clean:
	rm -rf build dist python/pennon/_native.* python/pennon/libpennon_*
