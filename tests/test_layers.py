"""Imports go one way, and only the device layer names torch or CuPy."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sparseclust as sc

ROOT = Path(sc.__file__).parent
LAYERS = [
    "_array",
    "_data",
    "_methods",
    "_numerics",
    "_search",
    "_selection",
    "_families",
    "_fit",
    "_input",
    "_stream",
    "_estimators",
    "_explain",
    "_io",
]
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path
    for path in ROOT.rglob("*.py")
}


def layer(module):
    """The public modules are on top."""
    name = [*module.split("."), ""][1]
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


def imports(module, nodes=ast.walk):
    for node in nodes(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for name in (f"{base}.{alias.name}" for alias in node.names):
                yield name if name in MODULES else base


def test_every_private_module_is_in_a_layer():
    private = {path.stem for path in ROOT.glob("_[a-z]*") if path.suffix or any(path.glob("*.py"))}
    assert private == set(LAYERS)


@pytest.mark.parametrize("module", sorted(MODULES))
def test_imports_go_down(module):
    names = list(imports(module))
    assert [x for x in names if x.startswith("sparseclust") and layer(x) > layer(module)] == []
    if layer(module) > 0:
        assert [x for x in names if x.startswith(("torch", "cupy"))] == []


def test_no_modules_import_each_other():
    graph = {module: set(imports(module, ast.iter_child_nodes)) for module in MODULES}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(MODULES)


@pytest.mark.parametrize("module", [x for x in sorted(MODULES) if layer(x) <= LAYERS.index("_fit")])
def test_only_a_family_knows_itself(module):
    families = {x.split(".")[2] for x in imports(module) if x.count(".") > 2 and "._families." in x}
    assert families <= set(module.split("."))
