"""Two rings among fifty columns of noise, which no centre can hold."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_circles

from sparseclust import LassoGraphClustering, plot

rings, _ = make_circles(1500, noise=0.05, factor=0.5, random_state=0)
X = np.c_[rings, np.random.default_rng(0).normal(size=(1500, 50))]

model = LassoGraphClustering("auto", random_state=0).fit(X)
print(f"{model.n_clusters_} clusters in the columns {model.get_support(indices=True)}")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
left.scatter(*rings.T, c=model.labels_, cmap="tab10", vmax=10, s=6)
left.set(xlabel="x0", ylabel="x1", title="The 2 kept columns of 52", aspect=1)
plot.tree(model, n_markers=1, ax=right)
figure.savefig("shapes.png", dpi=80)
