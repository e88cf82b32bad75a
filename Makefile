PYTHON ?= python3
BIN := .venv/bin
# Pinned, because an unpinned torch can pull gigabytes of CUDA libraries.
TORCH ?= torch==2.13.0

.PHONY: demo test stand-ins lint gpu

demo: .venv/library
	$(BIN)/python docs/examples/demo.py

test: .venv/tools
	$(BIN)/pytest -q -n auto --require-backends=torch-cpu,strict-device1,strict-no_float64

# The GPU tests, on imitations of CuPy and of torch's CUDA tensors.
stand-ins: .venv/tools
	$(BIN)/pytest -q -n auto -p stand_ins --require-backends=torch-cuda,cupy-cuda

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Uses $(PYTHON) as it is: it must have a CUDA build of torch, CuPy, scikit-learn, pandas, pytest,
# pytest-xdist, hypothesis and array-api-compat. Tests that need any other package skip without it.
gpu:
	PYTHONPATH=src:$$PYTHONPATH $(PYTHON) -m pytest -q -n auto -p no:benchmark \
		--doctest-ignore-import-errors --require-backends=torch-cuda,cupy-cuda
	PYTHONPATH=src:$$PYTHONPATH $(PYTHON) bench/gpu.py

.venv/library: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/tools: .venv/library
	$(BIN)/pip install -q $(TORCH) -e ".[dev]"
	touch $@
