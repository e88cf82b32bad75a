"""Cell types and their marker genes, from simulated raw counts in an AnnData. Writes cells.png."""

import anndata
import numpy as np
from matplotlib import pyplot
from scipy import sparse

import sparseclust
from sparseclust import plot

rng = np.random.default_rng(0)
types = rng.choice(4, size=1200, p=[0.45, 0.3, 0.2, 0.05])
rates = np.tile(rng.gamma(0.5, 1.0, size=2000), (4, 1))
for k, markers in enumerate(rng.choice(2000, (4, 15), replace=False)):
    rates[k, markers] = 3 * rates[k, markers] + 4
depths = rng.lognormal(0, 0.4, (1200, 1))
adata = anndata.AnnData(sparse.csr_matrix(rng.poisson(rates[types] * depths)))
adata.var_names = [f"gene_{j}" for j in range(2000)]

model = sparseclust.LassoKMeans("auto", random_state=0).fit(adata)
print(model.summary(n_markers=3, raised_only=True))
print(sparseclust.stability(model, adata, n_resamples=3).cluster_jaccard)

# Now scanpy.pl.rank_genes_groups(adata) works, and so does pl.umap(adata, color="sparseclust").
sparseclust.annotate(adata, model)
print(adata.obs["sparseclust"].value_counts())

figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
plot.clusters(model, adata, ax=left)
plot.heatmap(model, adata, top=16, ax=right)
figure.savefig("cells.png", dpi=90)
