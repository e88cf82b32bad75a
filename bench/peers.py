"""What users would run instead. Each peer takes X, the number of clusters and a seed."""

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale

NEIGHBORS = 15


def standardised(X) -> np.ndarray:
    return scale(np.asarray(X.toarray() if sparse.issparse(X) else X, float))


def scores(X, seed: int) -> np.ndarray:
    """The 50 leading principal scores: of standardised columns, unless X is sparse text."""
    Z = X.toarray() if sparse.issparse(X) else standardised(X)
    return PCA(min(50, *Z.shape), random_state=seed).fit_transform(Z)


def kmeans(X, c: int, seed: int) -> np.ndarray:
    return KMeans(c, n_init=10, random_state=seed).fit_predict(X)


def gaussian_mixture(X, c: int, seed: int) -> np.ndarray:
    model = GaussianMixture(c, covariance_type="diag", reg_covar=1e-4, n_init=3, random_state=seed)
    return model.fit_predict(standardised(X))


def spectral(X, c: int, seed: int) -> np.ndarray:
    model = SpectralClustering(c, affinity="nearest_neighbors", random_state=seed)
    return model.fit_predict(scores(X, seed))


def leiden(X, c: int, seed: int) -> np.ndarray:
    """Leiden on the neighbour graph, at the resolution that comes closest to c clusters."""
    import random

    import igraph

    igraph.set_random_number_generator(random.Random(seed))
    P = scores(X, seed)
    links = kneighbors_graph(P, min(NEIGHBORS, len(P) // 4))
    graph = igraph.Graph(len(P), np.column_stack(sparse.triu(links + links.T).nonzero()).tolist())
    low, high = 1e-3, 30.0
    tried = []
    for _ in range(14):
        resolution = (low * high) ** 0.5
        tried.append(graph.community_leiden("modularity", resolution=resolution))
        if len(tried[-1]) == c:
            break
        low, high = (resolution, high) if len(tried[-1]) < c else (low, resolution)
    return np.array(min(tried, key=lambda found: abs(len(found) - c)).membership)


def faiss_kmeans(X, c: int, seed: int) -> np.ndarray:
    import faiss

    X = np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, "float32")
    model = faiss.Kmeans(X.shape[1], c, seed=seed, min_points_per_centroid=1)
    model.train(X)
    return model.index.search(X, 1)[1][:, 0]


PEERS = {
    "KMeans": kmeans,
    "KMeans, standardised": lambda X, c, seed: kmeans(standardised(X), c, seed),
    "GaussianMixture": gaussian_mixture,
    "spectral": spectral,
    "Leiden": leiden,
    "faiss": faiss_kmeans,
}
