PYTHON ?= python3
BIN = .venv/bin
LOWEST = .venv-lowest
# The packages that `make test-lowest` leaves at whichever release pip takes, such as UNPINNED=torch.
UNPINNED ?=

.PHONY: demo animation test test-lowest lint

demo: .venv/.installed
	$(BIN)/gnn-sim compare demo

# Remakes the README's animation, from the scenario that `make demo` runs.
animation: .venv/.installed
	$(BIN)/gnn-sim run demo --engine local --set output.report=false --out runs/animation --overwrite
	$(BIN)/gnn-sim animate runs/animation --out docs/figures/navigation.gif --overwrite

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

# Runs the tests with every lower end in pyproject.toml as the exact version.
test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	grep -oE '"[a-z0-9-]+>=[0-9.]+"' pyproject.toml | tr -d '"' | sed 's/>=/==/' \
		| grep -v -e '^setuptools=' $(UNPINNED:%=-e '^%=') > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --only-binary :all: -c $(LOWEST)/constraints.txt -e '.[dev]'
	$(LOWEST)/bin/pytest -n 2 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@ .venv/.installed
