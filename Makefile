PYTHON ?= python3
BIN := .venv/bin
# Compiling every dependency would be slow, so `demo` and the tests cache the bytecode that they use.
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt
ACTIVE := PATH="$(CURDIR)/$(BIN):$$PATH"
TEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --dist=worksteal --quiet
CORE := CMakeLists.txt $(shell find native -name '*.[ch]pp')

.PHONY: demo test quick bounds cross lint format docs tables examples soak fuzz sanitize wheel packages

demo: .venv/built
	PYTHONDONTWRITEBYTECODE= $(BIN)/monge demo --out out/demo
	@PYTHONDONTWRITEBYTECODE= $(BIN)/python -c "import monge.io.clouds._mesh"  # the digits need no mesh

test: .venv/developing .venv/built
	$(TEST) --durations=10

quick: .venv/developing .venv/built
	$(TEST) -m "not slow"

bounds: .venv/running
	$(INSTALL) uv
	$(ACTIVE) scripts/bounds lowest --numprocesses=auto
	$(ACTIVE) scripts/bounds newest --numprocesses=auto

cross: .venv/running
	$(INSTALL) ziglang
	set -e; for system in windows macos arm; do $(ACTIVE) scripts/cross $$system; done

lint: .venv/developing .venv/built
	$(BIN)/ruff check src tests benchmarks examples
	$(BIN)/ruff format --check src tests benchmarks examples
	$(BIN)/mypy
	$(BIN)/lint-imports
	@$(BIN)/clang-format --dry-run --Werror $(filter native/%,$(CORE))

format: .venv/developing
	$(BIN)/ruff format src tests benchmarks examples
	@$(BIN)/clang-format -i $(filter native/%,$(CORE))

docs: .venv/developing
	$(BIN)/mkdocs build --strict

# Reruns the benchmarks that the manual quotes; PAGES=docs/NAME.md narrows it.
tables: .venv/developing .venv/built
	$(BIN)/python scripts/tables $(PAGES)

# The two examples on public data run where MONGE_DATA names its folder.
NEEDING_DATA := examples/bridge_cells.py examples/bridge_digits.py
examples: .venv/developing .venv/built
	mkdir -p out/examples
	set -e; for example in $(filter-out $(NEEDING_DATA),$(wildcard examples/*.py)); do \
	  $(BIN)/python $$example out/$${example%.py}.png; done
ifdef MONGE_DATA
	$(BIN)/python examples/bridge_cells.py "$(MONGE_DATA)/cytometry/bcrxl" out/examples/bridge_cells.png
	$(BIN)/python examples/bridge_digits.py "$(MONGE_DATA)/digits/mnist_5k.npz" out/examples/bridge_digits.png
endif

soak: .venv/developing .venv/built
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.transport.soak 100000

# atheris has wheels for few systems, so it is installed only here.
fuzz: .venv/developing .venv/built
	$(INSTALL) atheris
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.io.fuzz 60

sanitize: .venv/developing
	scripts/sanitize address,undefined
	scripts/sanitize thread

# This wheel reuses the objects of the development build; `packages` compiles from the sdist.
wheel: .venv/developing
	rm -rf dist
	$(ACTIVE) $(BIN)/python -m build --no-isolation --wheel >/dev/null
	scripts/try-install dist/*.whl

packages: .venv/developing
	rm -rf dist
	$(BIN)/python -m build >/dev/null
	scripts/try-install dist/*.whl
	CXX=clang++ scripts/try-install dist/*.tar.gz
	scripts/try-install "git+file://$(CURDIR)"

# Dependencies install apart from monge, so that pip builds any that come as source in isolation.
.venv/running: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python scripts/requirements >.venv/requirements.txt
	$(INSTALL) -r .venv/requirements.txt
	touch $@

.venv/developing: .venv/running
	$(BIN)/python scripts/requirements dev >.venv/requirements.txt
	$(INSTALL) -r .venv/requirements.txt
	touch $@

# monge itself builds with the environment's tools, so that a rebuild compiles only what has changed.
.venv/built: .venv/running $(CORE)
	$(ACTIVE) $(INSTALL) --no-build-isolation --no-deps --editable .
	touch $@
