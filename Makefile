# A thin front for the CMake presets. Each target installs what it needs, on Debian 12 or Ubuntu 24.04.
#
#   make         build .venv/bin/canter, and set up .venv/bin/python with JAX and the canter package
#   make demo    build only the command, then run and time the attention program of examples/
#   make test    run the C++ and Python tests; PRESET=dev or PRESET=sanitize tests another build
#   make test-jax   run the plugin's tests on the newest JAX and each older minor version; JAX="0.11 0.12.2" picks some
#   make test-torch   run the tests of the backend for torch.compile, in an environment with PyTorch
#   make test-r   run R CMD check on the R package, with its tests
#   make test-compat   try artifacts on the whole corpus, and on two older releases of jaxlib
#   make test-sanitize   run the C++ tests of the readers and the runtime under ASan and UBSan
#   make test-threads    compile and run on eight threads under TSan
#   make fuzz    run each fuzzer briefly; ARGS="--seconds 900 text" goes to the script
#   make bench   time Canter beside the newest XLA; ARGS="--rounds 5 resnet18" goes to the script
#   make bench-libraries   time programs on other people's libraries; ARGS="--avx2 --rounds 5" goes to the script
#   make bench-models   time pretrained models beside onnxruntime, OpenVINO and llama.cpp; ARGS="resnet50" picks ONNX models
#   make bench-arm   estimate the loops for Arm with llvm-mca, beside the cores' peaks and Clang's loops
#   make install PREFIX=DIR   install the command, the libraries and their headers
#   make wheel   write a self-contained wheel for this machine's Python and glibc, and an sdist, to dist/
#   make manylinux   write the four wheels that install anywhere, and an sdist; ARGS="--arch x86_64" goes to the script
#   make test-manylinux   build those, and try each in fresh environments
#   make test-aarch64   cross-compile for AArch64, and run the tests on emulated CPUs; SAMPLE=20 runs about a 20th
#   make test-old-cpus  run the corpus on emulated x86-64 CPUs without AVX-512, and with only SSE3
#   make lint    run clang-format, clang-tidy, ruff and mypy

PRESET ?= release
PREFIX ?= /usr/local
DIST ?= dist
VENV ?= .venv
JOBS ?= $(shell nproc)
BUILD := build/$(PRESET)
PYTHON := $(VENV)/bin/python

# The program under test, and the public test files. Tests that need those are skipped without them.
export CANTER ?= $(abspath $(BUILD)/bin/canter)
export CANTER_CORPUS ?= $(abspath ../shared/corpus)

# Lets the folders of build/ share their objects.
export CCACHE_BASEDIR ?= $(or $(shell ccache --get-config base_dir 2>/dev/null),$(CURDIR))

COMPILER_PACKAGES := ccache clang-19 cmake lld-19 ninja-build
LIBRARY_PACKAGES := libasmjit-dev libcli11-dev libflatbuffers-dev libfmt-dev libhwy-dev libprotozero-dev libsleef-dev \
  nlohmann-json3-dev zlib1g-dev $(if $(filter x86_64,$(shell uname -m)),libxbyak-dev)
COMMAND_PACKAGES := $(COMPILER_PACKAGES) $(LIBRARY_PACKAGES)
BUILD_PACKAGES := $(COMMAND_PACKAGES) libclang-rt-19-dev libgloo-dev libgmock-dev libgtest-dev libopenblas0 python3-dev python3-venv
# The tests build the examples against an installed Canter, and open reports in Qt's Chromium: Ubuntu's own is a snap.
TEST_PACKAGES := g++ graphviz iproute2 pkgconf python3-pyqt6.qtwebengine qt6-qpa-plugins r-base-core strace
R_PACKAGES := r-base-dev r-cran-cpp11 r-cran-knitr r-cran-markdown r-cran-testthat
AARCH64_PACKAGES := qemu-user $(addsuffix :arm64,libasmjit-dev libfmt-dev libgmock-dev libgtest-dev libhwy-dev libsleef-dev \
  libstdc++-12-dev zlib1g-dev)
# This file's check leaves no room for a fused multiply-add: see ROUNDING_MISSES in tests/python/test_corpus.py.
NEEDS_EXACT := random_gamma_float64_3_chlo.mlir
# These expect XLA's errors: see WRONG_EXPECTATIONS there.
WRONG_EXPECTATIONS := sinh_float32_20_20_chlo.mlir cosh_float32_20_20_chlo.mlir
WITH_SELF_CHECKING = find tests/cases $(wildcard $(CANTER_CORPUS)/jax) -name '*.mlir' ! -name '*.reject.mlir' \
  $(addprefix ! -name ,$(NEEDS_EXACT) $(WRONG_EXPECTATIONS)) -print0 | xargs -0
# The generated programs and the kernels are left to a fuzzer.
SANITIZED_TESTS := api base bytecode runtime stablehlo
PLUGIN_TESTS := $(wildcard tests/python/test_jax*.py) \
  $(patsubst %,tests/python/test_%.py,abi devices new_releases processes stopping)
NEWEST_PYTHON := build/jax-newest/bin/python
OLDER_JAXES = $$($(NEWEST_PYTHON) -c 'import jax; print(*(f"0.{x}" for x in range(9, jax.__version_info__[1])))')
# The newest JAX for the libraries of bench/programs/requirements-older-jax.txt.
LIBRARIES_OLDER_JAX := 0.11
OLD_JAXLIBS := build/jaxlib-0.4.30 build/jaxlib-0.6.2
# From version 22 on, clang-tidy does not walk the system's headers, which took most of its time.
LINT_PACKAGES := clang-22 clang-format-19 clang-tidy-22 r-base-core r-cran-cpp11
CXX_FILES = $(shell find include bench r/src src tests -name '*.cc' -o -name '*.h' | sort)

.PHONY: all demo install wheel manylinux test-manylinux test test-jax test-torch test-r newest-jax test-aarch64 \
  test-old-cpus test-compat test-sanitize test-threads fuzz bench bench-libraries bench-models lint lint-format lint-tidy \
  lint-ruff lint-mypy clean packages lint-packages configure aarch64 bench-arm
# Ninja runs the jobs; two package installs cannot run at once.
.NOTPARALLEL:

all: packages $(VENV)/requirements.txt
	cmake --preset release --log-level=WARNING -DPython_EXECUTABLE=$(abspath $(PYTHON))
	cmake --build --preset release -j $(JOBS) --target canter canter_c canter_plugin canter_python
	install build/release/bin/canter $(VENV)/bin/canter
	cmake --install build/release --component python \
	  --prefix "$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("platlib"))')" > /dev/null

# It needs no Python. A later `make` keeps what it built.
demo:
	@scripts/install-packages $(COMMAND_PACKAGES)
	cmake --preset release --log-level=WARNING -DCANTER_TESTS=OFF
	cmake --build --preset release -j $(JOBS) --target canter
	build/release/bin/canter run examples/attention.mlir
	build/release/bin/canter bench examples/attention.mlir --function attention

test: all configure
	@scripts/install-packages $(TEST_PACKAGES)
	cmake --build --preset $(PRESET) -j $(JOBS)
	ctest --preset $(PRESET) -j $(JOBS)
	$(PYTHON) -m pytest -q -n $(JOBS) --dist loadfile $(ARGS)

test-r: all
	@scripts/install-packages $(R_PACKAGES)
	cmake --build --preset release -j $(JOBS) --target canter_package
	MAKEFLAGS=-j$(JOBS) scripts/check-r-package

test-jax: all $(if $(JAX),,newest-jax)
	for version in $(or $(JAX),newest $(OLDER_JAXES)); do \
	  scripts/jax-environment $$version $(PIP_ARGS) && echo "JAX $$version" && \
	  build/jax-$$version/bin/python -m pytest -q -n $(JOBS) --dist loadfile $(PLUGIN_TESTS) $(ARGS) || failed="$$failed $$version"; \
	done; [ -z "$$failed" ] || { echo "Failed on JAX$$failed"; exit 1; }

# The environment has the Python that canter._core was built for.
test-torch: all
	test -x build/torch/bin/pip || micromamba create --quiet --yes --prefix $(abspath build/torch) --channel conda-forge \
	  python=$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())') pip pytorch-cpu=2.13 torchvision
	build/torch/bin/pip install --quiet --root-user-action ignore --requirement tests/torch/requirements.txt
	cmake --install build/release --component python \
	  --prefix "$$(build/torch/bin/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')" > /dev/null
	OMP_NUM_THREADS=1 build/torch/bin/python -m pytest -q -n $(JOBS) tests/torch $(ARGS)

newest-jax: all
	scripts/jax-environment newest

install: all
	cmake --build --preset release -j $(JOBS) --target canter_package
	cmake --install build/release --prefix $(PREFIX)

# auditwheel copies Highway and SLEEF into the wheel, under names that no other copy in a process can have.
# advzip compresses it 4% better.
wheel: packages $(VENV)/requirements.txt
	@scripts/install-packages advancecomp
	rm -rf build/dist
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(PYTHON) -m build --no-isolation --sdist --wheel --outdir build/dist \
	  -Ccmake.args=--preset=release -Ccmake.define.CANTER_TESTS=OFF
	PATH="$(abspath $(VENV))/bin:$$PATH" auditwheel repair --exclude 'libgloo*' --wheel-dir build/dist/repaired build/dist/*.whl
	if command -v advzip >/dev/null; then advzip --quiet --recompress --shrink-normal build/dist/repaired/*.whl; fi
	mkdir -p $(DIST)
	cp build/dist/repaired/*.whl build/dist/*.tar.gz $(DIST)

manylinux:
	@scripts/install-packages $(COMPILER_PACKAGES) advancecomp python3
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) python3 scripts/manylinux_wheels.py --dist $(DIST) $(ARGS)

test-manylinux: manylinux $(VENV)/requirements.txt
	@scripts/install-packages qemu-user
	CANTER_DIST=$(DIST) $(PYTHON) -m pytest -q tests/manylinux

aarch64: all
	@scripts/install-packages $(AARCH64_PACKAGES)
	cmake --preset aarch64 --log-level=WARNING
	cmake --build --preset aarch64 -j $(JOBS) --target canter

# tests/arm runs the two suites of generated code and kernels on each CPU. The others need only one.
test-aarch64: aarch64
	cmake --build --preset aarch64 -j $(JOBS) $(if $(SAMPLE),--target differential_test kernels_test)
	$(if $(SAMPLE),,ctest --preset aarch64 -j $(JOBS) -E '^(differential|kernels)$$')
	CANTER_SAMPLE=$(SAMPLE) $(PYTHON) -m pytest -q -n $(JOBS) -o pythonpath='bench tests/python' tests/arm $(ARGS)

test-old-cpus: all
	@scripts/install-packages qemu-user
	for cpu in max qemu64; do $(WITH_SELF_CHECKING) qemu-x86_64 -cpu $$cpu build/release/bin/canter test || exit; done
	qemu-x86_64 -cpu max,-xsave build/release/bin/canter test tests/cases/sort_*.mlir

test-compat: all $(OLD_JAXLIBS)
	CANTER_REQUIRE_CORPUS=1 CANTER_WHOLE_CORPUS=1 CANTER_OLD_JAXLIBS="$(abspath $(OLD_JAXLIBS))" \
	  $(PYTHON) -m pytest -q -s tests/python/test_artifacts.py $(ARGS)

# In the fuzzers' build, which saves making another.
test-sanitize: packages
	cmake --preset fuzz --log-level=WARNING
	cmake --build --preset fuzz -j $(JOBS) --target $(SANITIZED_TESTS:=_test)
	ctest --preset fuzz -j $(JOBS) -R '^($(subst $() ,|,$(SANITIZED_TESTS)))$$'

# The system's Gloo is not instrumented, so TSan would miss the atomics by which it hands its buffers over.
test-threads: packages
	cmake --preset tsan --log-level=WARNING
	cmake --build --preset tsan -j $(JOBS) --target threads_test runtime_test
	GTEST_FILTER='-Gloo.*' ctest --preset tsan -R '^(threads|runtime)$$'

fuzz: all
	cmake --preset fuzz --log-level=WARNING
	cmake --build --preset fuzz -j $(JOBS) --target fuzzers
	$(PYTHON) tests/fuzz/run.py --jobs $(JOBS) $(ARGS)

bench: newest-jax
	$(NEWEST_PYTHON) bench/versus_xla.py --canter $(CANTER) $(ARGS)
	$(NEWEST_PYTHON) bench/parse.py --canter $(CANTER) $(ARGS)
	$(NEWEST_PYTHON) bench/plugin.py
	$(NEWEST_PYTHON) bench/distributed.py
	$(PYTHON) bench/external_weights.py
	$(PYTHON) bench/onnx_lengths.py
	$(PYTHON) bench/scaling.py --canter $(CANTER)
	cmake --build --preset release -j $(JOBS) --target time_artifact
	$(NEWEST_PYTHON) bench/artifacts.py --timer build/release/bin/time_artifact
	cmake --build --preset release -j $(JOBS) --target time_builder
	$(NEWEST_PYTHON) bench/builder.py --timer build/release/bin/time_builder

bench-libraries: all
	scripts/jax-environment newest --requirement bench/programs/requirements.txt
	scripts/jax-environment $(LIBRARIES_OLDER_JAX) --requirement bench/programs/requirements-older-jax.txt
	for registry in $(or $(REGISTRY),libraries held_out); do \
	  $(NEWEST_PYTHON) bench/compare.py --module bench/$$registry.py \
	    --older-jax build/jax-$(LIBRARIES_OLDER_JAX)/bin/python $(ARGS) || failed=1; \
	done; [ -z "$$failed" ]

# PyTorch only exports the models. pip builds llama.cpp for this CPU.
bench-models: all
	test -x build/pytorch/bin/pip || micromamba create --quiet --yes --prefix build/pytorch --channel conda-forge python=3.12 pip pytorch-cpu torchvision
	build/pytorch/bin/pip install --quiet onnx timm transformers
	build/pytorch/bin/python bench/export_pretrained.py build/models
	test -x build/peers/bin/pip || $(PYTHON) -m venv build/peers
	build/peers/bin/pip install --quiet --upgrade --requirement bench/requirements-models.txt
	cmake --install build/release --component python \
	  --prefix "$$(build/peers/bin/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')" > /dev/null
	build/peers/bin/python bench/pretrained.py build/models $(ARGS)
	build/peers/bin/python bench/llama.py build/models

bench-arm: aarch64
	@scripts/install-packages llvm-19
	$(PYTHON) bench/arm_gemm.py
	$(PYTHON) bench/arm_loops.py --canter $(CANTER) $(ARGS)

lint: lint-format lint-tidy lint-ruff lint-mypy

lint-format: lint-packages
	@clang-format-19 --dry-run --Werror $(CXX_FILES)

# Reading the standard headers once saves about a second a file. Each file then needs the flags that they were read with.
TIDY_FLAGS := -std=c++20 -O2 -fPIC -fvisibility=hidden
# clang-tidy cannot read what another version of Clang precompiled, so it takes its commands from a build without that.
lint-tidy: lint-packages packages $(VENV)/requirements.txt
	@cmake --preset $(PRESET) -B build/lint --log-level=WARNING -DCANTER_PRECOMPILE=OFF -DPython_EXECUTABLE=$(abspath $(PYTHON))
	@clang++-22 $(TIDY_FLAGS) -fpch-instantiate-templates -x c++-header cmake/precompiled.h -o build/lint/tidy.pch
	@printf '%s\n' $(filter-out r/%,$(filter %.cc,$(CXX_FILES))) | xargs -n 1 -P $(JOBS) clang-tidy-22 -p build/lint --quiet \
	  $(addprefix --extra-arg=,$(TIDY_FLAGS) -include-pch $(abspath build/lint/tidy.pch))
	@printf '%s\n' r/src/*.cc | xargs -I FILE -P $(JOBS) clang-tidy-22 --quiet FILE -- -std=c++17 -Wall -Wextra -Iinclude \
	  $$(Rscript -e 'cat(paste("-isystem", c(R.home("include"), system.file("include", package = "cpp11"))))')

lint-ruff: $(VENV)/requirements.txt
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check

lint-mypy: $(VENV)/requirements.txt
	$(VENV)/bin/mypy

clean:
	rm -rf build

packages:
	@scripts/install-packages $(BUILD_PACKAGES)

lint-packages:
	@scripts/install-packages $(LINT_PACKAGES)

configure: packages $(VENV)/requirements.txt
	cmake --preset $(PRESET) --log-level=WARNING -DPython_EXECUTABLE=$(abspath $(PYTHON))

# Its MLIR bindings work with the NumPy of the environment.
build/jaxlib-%: | $(VENV)/requirements.txt
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-deps --target $@ jaxlib==$*

# The copy records what is installed.
$(VENV)/requirements.txt: requirements.txt | packages
	test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	cp $< $@
