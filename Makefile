# Every target makes .venv and installs what it needs.
PYTHON ?= python3
BIN := .venv/bin
# A process for each core, up to four. Each has one thread, or they would slow each other.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-quick test-peers test-frameworks lint tutorials notebooks figures site test-site bench

demo: .venv/core
	$(BIN)/relpos check
	$(BIN)/relpos train

test: .venv/all
	$(PYTEST)

test-quick: .venv/all
	$(PYTEST) -m "not notebooks and not peers and not site"

test-peers: .venv/peers
	$(BIN)/pytest -m peers --ignore tests/frameworks

test-frameworks: .venv/frameworks
	$(BIN)/pytest -m peers tests/frameworks

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

tutorials: .venv/tutorials
	$(BIN)/jupyter lab tutorials/01_why_positions.ipynb --ServerApp.root_dir=. --allow-root

notebooks: .venv/all
	$(BIN)/python tutorials/refresh.py

figures: .venv/core
	$(BIN)/relpos figures

site: .venv/site
	$(BIN)/python -m website.build

test-site: site .venv/all
	$(BIN)/pytest -m site tests/site

# These two variables can hold OpenBLAS to a slower kernel than the processor's own.
bench: .venv/peers
	$(BIN)/python benchmarks/attention.py
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/training.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "relpos needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e .
	@touch $@

.venv/tutorials: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e ".[tutorials,checkpoints]"
	@touch $@

.venv/all: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements.txt
	@touch $@

.venv/site: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e ".[site]"
	@touch $@

# TORCH is what pip is given for PyTorch. On Linux, name a CPU build: the default is gigabytes.
TORCH ?= torch
.venv/peers: .venv/all
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet -e ".[peers]"
	@touch $@

.venv/frameworks: .venv/all
	$(BIN)/pip install --quiet -e ".[frameworks]"
	@touch $@
