# Every target sets up what it needs: system packages, a virtual environment in .venv, and a build.

PYTHON ?= python3
CLANG ?= clang++-19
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
CTEST = ctest --output-on-failure -j $(JOBS) --test-dir

.PHONY: demo test bench bench-codecs bench-ray lint style tidy format build wheel test-packages \
        sanitize build-sanitize tsan build-tsan fuzz properties downloads clean

demo: build .venv/demo.stamp
	python examples/flights.py

test: build .venv/test.stamp build/minilm
	scripts/system-packages.sh test
	scripts/conda-packages.sh minio
	$(CONFIGURE) -B build/dev -DPENNON_TESTS=ON
	$(NINJA) -C build/dev
	$(CTEST) build/dev
	pytest -q -n $(JOBS) --ignore tests/python/on_ray
	scripts/loopback-only.sh pytest -q tests/python/on_ray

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

# Compiles just as `build` does, so that ccache serves the objects. Then libcurl and what it needs are
# copied in; Arrow comes from pyarrow.
wheel: .venv/build.stamp .venv/package.stamp
	rm -rf build/unrepaired
	CXX=$${CXX:-c++} CMAKE_ARGS="$(LAUNCHER) -DPENNON_WERROR=$(WERROR)" \
	  python -m build --wheel --no-isolation -C build-dir=build/wheel -o build/unrepaired
	auditwheel repair --exclude 'libarrow*' -w dist build/unrepaired/*.whl

# QUICK=1 leaves out the installs of the source distribution and from git.
test-packages: wheel .venv/test.stamp .venv/lint.stamp
	scripts/conda-packages.sh arrow
	scripts/conda-packages.sh minio
	pip download --quiet --dest build/wheelhouse --group build --group package
	pytest -q tests/packages $(if $(QUICK),-k 'not from_source')

sanitize: build-sanitize
	scripts/conda-packages.sh minio
	$(CTEST) build/asan

build-sanitize: .venv/build.stamp
	scripts/system-packages.sh test
	$(CONFIGURE) -B build/asan -DPENNON_TESTS=ON -DPENNON_SANITIZE=address,undefined \
	  -DCMAKE_BUILD_TYPE=Sanitize
	$(NINJA) -C build/asan cpp_tests

# The sanitizer cannot see Arrow's own allocator reuse memory, so the system's takes its place.
tsan: export ARROW_DEFAULT_MEMORY_POOL = system
tsan: export TSAN_OPTIONS = suppressions=$(CURDIR)/tests/tsan.supp
tsan: build-tsan
	setarch -R build/tsan/tests/api_test --gtest_filter='Concurrency.*'
	setarch -R $(CTEST) build/tsan --tests-regex '^job/' --no-tests=error

build-tsan: .venv/build.stamp
	scripts/system-packages.sh test
	$(CONFIGURE) -B build/tsan -DPENNON_TESTS=ON -DPENNON_SANITIZE=thread -DCMAKE_BUILD_TYPE=Sanitize
	$(NINJA) -C build/tsan api_test job_test

fuzz: .venv/build.stamp
	CLANG=$(CLANG) scripts/system-packages.sh fuzz
	$(CONFIGURE) -B build/fuzz -DPENNON_FUZZ=ON -DPENNON_SANITIZE=address,undefined \
	  -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_CXX_COMPILER=$(CLANG)
	$(NINJA) -C build/fuzz $(FUZZ_TARGETS:%=fuzz_%)
	echo $(FUZZ_TARGETS) | xargs -n 1 -P $(shell nproc) fuzz/run.sh build/fuzz $(FUZZ_SECONDS)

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
	$(CONFIGURE) -B build/tidy -DPENNON_TESTS=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
	python scripts/tidy.py build/tidy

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
	ln -sfr build/dev/python/_native.* python/pennon/
	echo $(CURDIR)/python > "$$(python -c 'import site; print(site.getsitepackages()[0])')/pennon.pth"

# The Python and conda packages that the linters and tests otherwise install when they need them.
downloads: build/minilm .venv/test.stamp .venv/lint.stamp .venv/package.stamp
	scripts/conda-packages.sh minio
	scripts/conda-packages.sh arrow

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

build/lance-ray.stamp: pyproject.toml | .venv/pyvenv.cfg
	rm -rf build/lance-ray
	$(BIN)/pip install --quiet --no-deps --target build/lance-ray --group lance-ray
	touch $@

clean:
	rm -rf build dist python/pennon/_native.*
