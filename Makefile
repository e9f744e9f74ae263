PYTHON ?= python3
INSTALL = -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint bench

demo: .venv-demo/installed
	@.venv-demo/bin/driftset demo $(ARGS)

# Tests on Kafka mostly wait, so there are more processes than a small machine has cores.
# The second run takes the miner's kernels as plain Python.
test: .venv/installed
	.venv/bin/python -m compileall -q worker
	.venv/bin/python -m driftset compile
	.venv/bin/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)
	NUMBA_DISABLE_JIT=1 DRIFTSET_TEST_REQUIRE_KAFKA=0 .venv/bin/pytest --quiet --numprocesses 2 tests/jit tests/mining tests/related/test_recommend.py

lint: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks --data $(DATA) $(ARGS)

.venv/installed: EXTRAS = [dev]
.venv-bench/installed: EXTRAS = [bench]

%/installed: pyproject.toml constraints.txt
	@echo "Installing into $(@D)" >&2
	@$(PYTHON) -m venv $(@D)
	@$(@D)/bin/python $(INSTALL) --editable ".$(EXTRAS)" >&2
	@touch $@
