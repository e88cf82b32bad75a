PYTHON ?= python3
BIN := .venv/bin
# Pinned, because an unpinned torch can pull gigabytes of CUDA libraries.
TORCH ?= torch==2.13.0

.PHONY: demo test lint gpu

demo: .venv/library
	$(BIN)/python docs/examples/demo.py

test: .venv/tools
	$(BIN)/pytest -q -n auto --require-backends=torch-cpu

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Uses $(PYTHON) as it is: it must have the dev extra, CuPy and a CUDA build of torch.
gpu:
	PYTHONPATH=src $(PYTHON) -m pytest -q --require-backends=torch-cuda,cupy-cuda
	PYTHONPATH=src $(PYTHON) bench/speed.py --gpu-suite --backend torch --device cuda
	PYTHONPATH=src $(PYTHON) bench/speed.py --gpu-suite --backend cupy --device cuda

.venv/library: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/tools: .venv/library
	$(BIN)/pip install -q $(TORCH) -e ".[dev]"
	touch $@
