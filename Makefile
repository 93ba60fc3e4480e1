PYTHON ?= $$(scripts/find-python)
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: run test lint format openapi wheel-check constraints clean

## Serve on 127.0.0.1:7128. Pass options with ARGS="--redis-url redis://localhost".
run: $(VENV)/installed
	$(BIN)/nearbit serve $(ARGS)

## Run the tests, which start their own Redis and browser. Choose some with ARGS="-k filter".
test: $(VENV)/installed-dev
	scripts/obtain-test-programs
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/installed-dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

## Rewrite the specification. A test fails while it is out of date.
openapi: $(VENV)/installed-dev
	$(BIN)/python -m nearbit.api.specification > openapi/openapi.json

## Build the wheel, install it alone, and use it from outside the checkout.
wheel-check: $(VENV)/installed-dev
	PYTHON=$(CURDIR)/$(BIN)/python scripts/check-wheel

## Pin the newest versions that pyproject.toml allows.
constraints: $(VENV)/installed-dev
	$(BIN)/uv pip compile --quiet --universal --python-version $$(cat .python-version) --upgrade --all-extras \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt

clean:
	rm -rf $(VENV) .tools build dist *.egg-info

# An environment that was made for another version of Python is made anew.
$(VENV)/created: .python-version
	python="$(PYTHON)" && "$$python" -m venv --clear $(VENV)
	@touch $@

$(VENV)/installed: pyproject.toml constraints.txt $(VENV)/created
	$(PIP) --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt $(VENV)/created
	$(PIP) --editable '.[dev]'
	@touch $@ $(VENV)/installed
