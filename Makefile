PYTHON ?= $(shell for minor in .11 .12 .13 .14 ""; do command -v python3$$minor && break; done)
BIN := .venv/bin
PORT ?= 8750

.PHONY: run install test lint docs constraints

run: install
	@exec $(BIN)/gleanwell serve --demo --port $(PORT)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

docs: .venv/installed
	$(BIN)/python -m gleanwell.cli.reference > docs/cli.md
	$(BIN)/python -m gleanwell.settings_reference docs/configuration.md

constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

# uv installs in seconds where pip takes a minute. With the system's certificates it works behind a proxy too.
INSTALL = $(BIN)/uv pip install --python $(BIN)/python --system-certs --compile-bytecode --constraints constraints.txt

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/installed

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' \
		|| { echo "Gleanwell needs Python 3.11 to 3.14, as onnxruntime has no build for a later one. This is $$($(PYTHON) -V)."; \
		echo "Name another: make run PYTHON=/path/to/python3.14"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check 'uv==0.14.0'
