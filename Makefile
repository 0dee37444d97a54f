PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo lab test quick lint install

demo: install
	$(BIN)/wa-lab demo

# JupyterLab's terminals get its PATH, on which they find wa-lab.
lab: install
	$(BIN)/wa-lab notebooks .
	PATH="$(abspath $(BIN)):$$PATH" jupyter lab

# Idle OpenMP threads would spin, and take the cores from the other test process. The tests start many processes, which
# would each compile the package where Python is told to write no bytecode.
test quick: install
	$(BIN)/python -m compileall -q wa_lab
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadgroup $(if $(filter quick,$@),-m "not slow")

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable ".[dev]"
	touch $@
