# Each target sets up all that it needs, in .venv. ARGS goes to the tool: make bench ARGS="flat/gpt2 --runs 1"
PYTHON ?= python3
VENV ?= .venv
RUN = $(VENV)/bin/python
INSTALL = $(RUN) -m pip install --quiet --no-compile
BEST_LEVEL = $$($(RUN) -c "from tokmill.engine import level; print(level())")
SANITIZED = build/sanitized
OWN_ENVIRONMENT = $(or $(TOKMILL_BENCH),.bench)/tokenizers-1

# Packages are installed without bytecode, so their first import must be free to write it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint conformance bench sanitize engine engine-here clean

demo: engine-here
	$(RUN) tools/demo.py

test: engine $(VENV)/has-test
	$(RUN) -m pytest -q -n auto --dist loadfile $(ARGS)

lint: $(VENV)/has-lint
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check --quiet
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache --no-logo

conformance: engine-here $(VENV)/has-test
	$(RUN) tools/conformance.py $(ARGS)

bench: engine $(VENV)/has-bench $(OWN_ENVIRONMENT)/ready
	$(RUN) -m bench $(ARGS)

# The C++ library is loaded early so that AddressSanitizer can follow the exceptions of other packages.
sanitize: $(VENV)/has-test
	TOKMILL_SANITIZE=1 TOKMILL_LEVELS=$(BEST_LEVEL) $(RUN) setup.py -q build -b $(SANITIZED) --build-lib $(SANITIZED)/lib
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so.6)" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
		PYTHONPATH=$(abspath $(SANITIZED)/lib) $(RUN) -m pytest -q -n auto --dist loadfile --capture=sys $(ARGS)

# Compiles what has changed: for every instruction level, or for this machine's alone.
engine: $(VENV)/ready
	$(RUN) setup.py -q build_ext --inplace

engine-here: $(VENV)/ready
	@echo "Compiling the engine, which takes a few minutes the first time."
	TOKMILL_LEVELS=$(BEST_LEVEL) $(RUN) setup.py -q build_ext --inplace

# Only the unit that asks the processor for its level is compiled here: pip would compile the rest anew each time.
$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --group build
	TOKMILL_UNITS=cpu $(INSTALL) --no-build-isolation --editable .
	touch $@

$(VENV)/has-shard-readers: PIP_FLAGS = --no-deps
$(VENV)/has-%: $(VENV)/ready
	$(INSTALL) $(PIP_FLAGS) --group $*
	touch $@

$(OWN_ENVIRONMENT)/ready: $(VENV)/ready
	$(RUN) -m venv --without-pip $(OWN_ENVIRONMENT)
	$(RUN) -m pip --python $(OWN_ENVIRONMENT) install --quiet --group bench-tokenizers-1
	touch $@

clean:
	rm -rf $(VENV) .bench build dist src/tokmill/engine/built
