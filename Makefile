PYTHON ?= python3
OLDEST ?= python3.11
# One environment for each Python version, so that PYTHON= always takes effect.
venv_of = .venv-$(shell $(1) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
VENV := $(call venv_of,$(PYTHON))
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal
EXHAUSTIVE := $(shell cat tests/exhaustive.txt)
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo install test test-exhaustive test-experiments test-interop test-cuda lint docs wheel-check reproduce performance benchmark-gpu

demo: install
	$(BIN)/jaxevo train snake --out $(DEMO)
	$(BIN)/jaxevo eval $(DEMO)
	$(BIN)/jaxevo watch $(DEMO) --or-out $(DEMO)/champion.gif

install: $(VENV)/has-jaxevo

test: $(VENV)/has-dev
	@$(PYTEST) $(addprefix --ignore=,tests/experiments $(EXHAUSTIVE))

test-exhaustive: $(VENV)/has-dev
	@$(PYTEST) $(EXHAUSTIVE)

test-experiments: $(VENV)/has-dev
	$(BIN)/pytest --quiet --numprocesses 2 tests/experiments

test-interop: $(VENV)-interop
	$(VENV)-interop/bin/pytest --quiet --numprocesses 2 tests/jaxevo/interop tests/jaxevo/contracts \
		--ignore tests/jaxevo/interop/test_onnx.py -k "interop or gymnax or brax or evosax"

# XLA compiles for an H100 without the card.
test-cuda: $(VENV)-cuda
	$(VENV)-cuda/bin/pip install --quiet pytest hypothesis
	JAX_PLATFORMS=cpu JAX_ENABLE_COMPILATION_CACHE=false \
		$(VENV)-cuda/bin/pytest --quiet tests/experiments/test_for_a_gpu.py

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/has-dev
	$(BIN)/python -m sphinx --quiet --fail-on-warning --keep-going docs build/site

# Train from the built wheel, in a fresh environment outside the checkout.
wheel-check: $(VENV)/has-dev
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(BIN)/python -m build --wheel --outdir "$$away" .; \
	$(BIN)/python -m venv "$$away/venv"; cd "$$away"; \
	venv/bin/pip install --quiet jaxevo-*.whl; \
	venv/bin/jaxevo train snake --generations 20 --out run; \
	venv/bin/jaxevo eval run --episodes 100 --json; \
	venv/bin/jaxevo watch run --out run.gif --seconds 1; \
	venv/bin/jaxevo plot run --out run.png

reproduce: $(VENV)/has-dev $(VENV)-interop
	$(BIN)/python -m experiments.reproduce
	$(VENV)-interop/bin/python -m experiments.reproduce standard

performance: $(VENV)/has-dev $(VENV)-cuda $(VENV)-interop
	$(MAKE) install PYTHON=$(OLDEST)
	$(BIN)/python -m experiments.refresh docs/performance.md --only '$(ONLY)' \
		--oldest $(call venv_of,$(OLDEST))/bin/python --cuda $(VENV)-cuda/bin/python \
		--interop $(VENV)-interop/bin/python

docs/images/snake.gif: install
	set -e; run=$$(mktemp -d); $(BIN)/jaxevo train snake --out $$run; \
	$(BIN)/jaxevo watch $$run --out $@ --seconds 5 --width 720

docs/images/gallery.png: install
	$(BIN)/python -m experiments.gallery --out $@

benchmark-gpu: $(VENV)-cuda
	$(VENV)-cuda/bin/python -m experiments.benchmarks.on_card

$(VENV)/has-jaxevo: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/has-dev: $(VENV)/has-jaxevo
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

# gymnax excludes the newest JAX, so the adapters have an environment of their own.
$(VENV)-interop: pyproject.toml
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --editable '.[brax,gymnax]' pytest pytest-xdist hypothesis \
		--requirement experiments/benchmarks/peer-requirements.txt
	@touch $@

$(VENV)-cuda: pyproject.toml
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --editable '.[cuda]'
	@touch $@
