"""Cell types and their marker genes, from simulated counts. Writes cells.png."""

import numpy as np
import pandas as pd
from matplotlib import pyplot

import sparseclust
from sparseclust import plot

rng = np.random.default_rng(0)
types = rng.choice(4, size=1200, p=[0.45, 0.3, 0.2, 0.05])
rates = np.tile(rng.gamma(1.0, 1.0, size=2000), (4, 1))
for k, markers in enumerate(rng.choice(2000, (4, 10), replace=False)):
    rates[k, markers] = 3 * rates[k, markers] + 3
counts = rng.poisson(rates[types] * rng.lognormal(0, 0.2, (1200, 1)))

# The usual preparation: equal depth for every cell, then a logarithm.
depth = counts.sum(axis=1, keepdims=True)
X = pd.DataFrame(np.log1p(counts / depth * np.median(depth))).add_prefix("gene_")

model = sparseclust.LassoKMeans("auto", random_state=0).fit(X)
print(model.summary(n_markers=3))
print("Stability of each cluster:", sparseclust.stability(model, X, n_resamples=3).cluster_jaccard)

figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
plot.clusters(model, X, ax=left)
plot.heatmap(model, X, top=16, ax=right)
figure.savefig("cells.png", dpi=90)
