"""Hide the wine table among 500 shuffled copies of its own columns, and find it again."""

import time
from textwrap import fill

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sparseclust import LassoFuzzyCMeans, LassoKMeans, LassoTMixture

wine, rng = load_wine(), np.random.default_rng(0)
X = np.hstack([wine.data, rng.permuted(wine.data[:, rng.integers(13, size=500)], axis=0)])
names = np.array([*wine.feature_names, *(f"shuffled_{j}" for j in range(500))])

models = {
    "LassoKMeans": LassoKMeans(3, random_state=0),
    "LassoFuzzyCMeans": LassoFuzzyCMeans(3, random_state=0),
    "LassoTMixture": LassoTMixture(3, random_state=0),
    "KMeans": KMeans(3, n_init=10, random_state=0),
    "KMeans, standardised": make_pipeline(StandardScaler(), KMeans(3, n_init=10, random_state=0)),
}

print(f"{len(X)} wines from 3 cultivars: 13 real columns and 500 shuffled ones\n")
for title, model in models.items():
    start = time.perf_counter()
    labels = model.fit_predict(X)
    seconds = time.perf_counter() - start
    kept = names[model.get_support()] if hasattr(model, "get_support") else names
    ari = adjusted_rand_score(wine.target, labels)
    print(f"{title:21} ARI {ari:.2f}  {seconds:.2f} s  {len(kept)} columns")
    if len(kept) < len(names):
        print(fill(", ".join(kept), 88, initial_indent="    ", subsequent_indent="    "))
