"""A fitted model as a torch module."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import DEVICES, ESTIMATORS, RULES, any_verdict, each, fit, host, three_groups
from test_counts import cells
from test_mixed_tables import customers

import sparseclust as sc


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def assert_equals_estimator(module, model, X, tensor, tolerance=1e-8):
    np.testing.assert_allclose(host(module(tensor)), model.transform(X), tolerance, tolerance)
    np.testing.assert_array_equal(host(module.predict(tensor)), model.predict(X))
    np.testing.assert_allclose(
        host(module.memberships(tensor)), model._memberships(X), atol=tolerance
    )


@pytest.mark.parametrize("name", [name for name in DEVICES if name.startswith("torch")])
@each(ESTIMATORS)
def test_it_equals_the_estimator_wherever_it_is_moved(kind, name, torch, pytestconfig):
    X, _ = three_groups()
    model = fit(kind, X)
    module = model.to_torch()
    assert isinstance(module, torch.nn.Module)
    assert list(module.parameters()) == []
    device = DEVICES[name]
    module = module.to(device.handle)
    assert_equals_estimator(module, model, X, device.put(X, "float64"))
    assert_equals_estimator(module.float(), model, X, device.put(X, "float32"), 1e-3)


def coded():
    table = customers()[0].drop(columns=["joined", "region"])
    table["plan"] = pd.factorize(table.plan)[0]
    return table.to_numpy(), {"categorical_features": [4]}


def gappy():
    X, _ = three_groups()
    X[::3, ::2] = np.nan
    X[5] = np.nan
    return X, {}


TABLES = {
    "plain": lambda: (three_groups()[0], {}),
    "curved": lambda: (np.exp(three_groups()[0] / 2), {"scaling": "asinh"}),
    "cosine": lambda: (three_groups()[0], {"metric": "cosine"}),
    "counts": lambda: (cells(depth=100)[0] * 1.0, {}),
    "codes": coded,
    "gaps": gappy,
}


@pytest.mark.parametrize("table", TABLES)
@each([sc.LassoFuzzyCMeans, sc.LassoTMixture])
def test_every_kind_of_table_exports_and_has_gradients(kind, table, torch):
    X, params = TABLES[table]()
    with any_verdict():
        model = fit(kind, X, **{name: x for name, x in params.items() if hasattr(kind(), name)})
    module = pickle.loads(pickle.dumps(model.to_torch()))
    tensor = torch.asarray(X).requires_grad_()
    assert_equals_estimator(module, model, X, tensor)
    (module(tensor).sum() + module.memberships(tensor)[:, 0].sum()).backward()
    assert torch.isfinite(tensor.grad).all()
    assert tensor.grad.abs().sum() > 0
    shapes = ({0: torch.export.Dim("rows")},)
    rows = (tensor.detach()[:8].clone(),)
    for strict in (False, True):
        program = torch.export.export(module, rows, dynamic_shapes=shapes, strict=strict)
        np.testing.assert_allclose(host(program.module()(tensor)), model.transform(X), atol=1e-8)


def test_compiled_modules_stay_apart_and_out_of_autocast(torch):
    X, params = coded()
    X = X.astype("float32")
    for m in (1.2, 2.0):
        model = fit(sc.LassoFuzzyCMeans, X, m=m, **params)
        compiled = torch.compile(model.to_torch().memberships, backend="aot_eager", fullgraph=True)
        with torch.autocast("cpu"):
            found = compiled(torch.asarray(X))
        np.testing.assert_allclose(host(found), model.predict_proba(X), atol=1e-4)


@each(RULES)
def test_gradients_equal_finite_differences(kind, torch):
    X, _ = three_groups(gap=3.0)
    module = fit(kind, X).to_torch()
    rows = torch.asarray(X[:3]).requires_grad_()
    assert torch.autograd.gradcheck(module, rows)
    assert kind is sc.LassoKMeans or torch.autograd.gradcheck(module.memberships, rows)


def test_leading_axes_and_autocast(torch):
    X = three_groups()[0].astype("float32")
    model = fit(sc.LassoKMeans, X)
    with torch.autocast("cpu"):
        found = model.to_torch()(torch.asarray(X).reshape(5, 30, 20))
    np.testing.assert_allclose(found.reshape(150, 3), model.transform(X), atol=1e-3)
    with pytest.raises(ValueError, match=r"shape \(\.\.\., 20\)"):
        model.to_torch()(torch.zeros(3, 19))


def test_text_categories_are_refused_with_the_reason(torch):
    with pytest.raises(ValueError, match="'plan' is a category of text"):
        fit(sc.LassoKMeans, customers()[0]).to_torch()


def test_a_checkpoint_loads_into_the_saved_model_and_no_other(torch, tmp_path):
    X, _ = three_groups(gap=3.0)
    crisp, soft = (fit(sc.FuzzyCMeans, X, m=m) for m in (1.2, 2.0))
    torch.save(torch.nn.Sequential(soft.to_torch()).half().state_dict(), tmp_path / "state")
    state = torch.load(tmp_path / "state", weights_only=True)
    sc.save(soft, tmp_path / "model.npz")
    same = torch.nn.Sequential(sc.load(tmp_path / "model.npz").to_torch())
    same.load_state_dict(state)
    assert_equals_estimator(same[0], soft, X, torch.asarray(X))
    other = torch.nn.Sequential(crisp.to_torch())
    with pytest.raises(ValueError, match="another fit"):
        other.load_state_dict(state)
    assert_equals_estimator(other[0], crisp, X, torch.asarray(X))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_does_not_round_the_model(dtype, torch):
    X = (three_groups()[0] * 1e4 + 1e5).astype("float32")
    model = fit(sc.LassoKMeans, X)
    module = model.to_torch().to(getattr(torch, dtype))
    assert_equals_estimator(module, model, X, torch.asarray(X), 1e-3)


def test_sparse_rows_other_containers_and_rows_without_a_distance(torch):
    X = cells(depth=100)[0] * 1.0
    model = fit(sc.LassoKMeans, X)
    module = model.to_torch()
    assert_equals_estimator(module, model, X, torch.asarray(X).to_sparse())
    with pytest.raises(TypeError, match="got a ndarray"):
        module(X)
    assert module.predict(torch.full((2, X.shape[1]), torch.inf)).tolist() == [-1, -1]


@pytest.mark.filterwarnings("ignore:Sparse BS. tensor support is in beta")
def test_block_sparse_tensors_fit_as_dense_ones(torch):
    X = three_groups()[0]
    expected = fit(sc.LassoKMeans, X).labels_
    for blocks in (torch.asarray(X).to_sparse_bsr((2, 2)), torch.asarray(X).to_sparse_bsc((2, 2))):
        np.testing.assert_array_equal(host(fit(sc.LassoKMeans, blocks).labels_), expected)


def test_a_module_survives_the_ways_that_large_models_are_built(torch):
    X, _ = three_groups()
    model = fit(sc.LassoFuzzyCMeans, X)
    with torch.inference_mode(), torch.device("meta"):
        module = model.to_torch()
    module(torch.asarray(X).requires_grad_()).sum().backward()
    state = module.state_dict()
    module.to("meta").to_empty(device="cpu").load_state_dict(state)
    assert_equals_estimator(module.type(torch.float64), model, X, torch.asarray(X))


def test_copies_of_a_module_share_one_compiled_graph(torch):
    X, _ = three_groups()
    model = fit(sc.LassoKMeans, X)
    graphs = []
    run = torch.compile(lambda module, x: module(x), backend=lambda g, _: graphs.append(g) or g)
    for module in (
        model.to_torch(),
        model.to_torch(),
        pickle.loads(pickle.dumps(model.to_torch())),
    ):
        np.testing.assert_allclose(run(module, torch.asarray(X)), model.transform(X), atol=1e-8)
    assert len(graphs) == 1


def test_a_sparse_tensor_of_half_precision_fits_as_a_dense_one(torch):
    X = torch.asarray(three_groups()[0]).half()
    model = fit(sc.LassoKMeans, X.to_sparse()).partial_fit(X.to_sparse())
    np.testing.assert_array_equal(host(model.labels_), host(fit(sc.LassoKMeans, X).labels_))
