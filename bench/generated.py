"""Random tables with known groups, of as many kinds as we can think of. The score trains on them.

`make(seed)` draws group sizes, a geometry, the noise within groups, how the values are recorded,
columns that have nothing to do with the groups, stray rows and units.
"""

import numpy as np
from scenarios import Case, Rng
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.feature_extraction.text import TfidfTransformer


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def between(rng: Rng, low: int, high: int) -> int:
    return int(log_uniform(rng, low, high + 1))


def pick(rng: Rng, odds: dict):
    weights = np.array(list(odds.values()), float)
    return list(odds)[rng.choice(len(odds), p=weights / weights.sum())]


# Geometries: centres (c, q), which are then scaled to the gap between the nearest two.


def blobs(rng: Rng, c: int) -> np.ndarray:
    return rng.normal(size=(c, between(rng, 2, 20)))


def line(rng: Rng, c: int) -> np.ndarray:
    q = between(rng, 1, 4 if rng.random() < 0.5 else 60)
    strength = rng.uniform(0.2, 1, q) if rng.random() < 0.3 else np.ones(q)
    return np.outer(np.arange(c), strength)


def grid(rng: Rng, c: int) -> np.ndarray:
    centers = np.column_stack(np.divmod(np.arange(c), int(np.ceil(c**0.5))))
    return centers[:, np.ptp(centers, axis=0) > 0].astype(float)


def markers(rng: Rng, c: int) -> np.ndarray:
    return np.repeat(np.eye(c), between(rng, 1, 15), axis=1)


def levels(rng: Rng, c: int) -> np.ndarray:
    """Each column orders the groups in its own way."""
    return rng.permuted(np.tile(np.arange(c, dtype=float), (between(rng, 3, 40), 1)), axis=1).T


def thin(rng: Rng, c: int) -> np.ndarray:
    return rng.normal(size=(c, between(rng, 40, 900)))


def nested(rng: Rng, c: int) -> np.ndarray:
    families = rng.integers(max(c // 2, 2), size=c)
    q = between(rng, 2, 40)
    return rng.normal(size=(c, q)) + rng.uniform(1, 5) * rng.normal(size=(c, q))[families]


GEOMETRIES = {blobs: 4, line: 3, grid: 1.5, markers: 2, levels: 1.5, thin: 1.5, nested: 1}


# Columns without groups.


def independent(rng: Rng, n: int) -> np.ndarray:
    return rng.normal(size=(n, between(rng, 2, min(6000, 600_000 // n))))


def factor(rng: Rng, n: int, most: int = 40) -> np.ndarray:
    share = rng.uniform(0.15, 0.85)
    own = rng.normal(size=(n, between(rng, 2, most)))
    return share**0.5 * rng.normal(size=(n, 1)) + (1 - share) ** 0.5 * own


def blocks(rng: Rng, n: int) -> np.ndarray:
    return np.hstack([factor(rng, n, 70) for _ in range(between(rng, 2, 16))])


def skewed(rng: Rng, n: int) -> np.ndarray:
    base = factor(rng, n, 12) if rng.random() < 0.25 else rng.normal(size=(n, between(rng, 1, 20)))
    return np.exp(rng.uniform(0.4, 1.6) * base)


def heavy(rng: Rng, n: int) -> np.ndarray:
    return rng.standard_t(rng.uniform(2, 5), (n, between(rng, 1, 300)))


def uniform(rng: Rng, n: int) -> np.ndarray:
    return rng.uniform(-1, 1, (n, between(rng, 1, 30))) * rng.uniform(1, 8)


def clock(rng: Rng, n: int) -> np.ndarray:
    stamps = np.cumsum(rng.exponential(size=(n, 2)), axis=0)
    return np.c_[np.arange(n), stamps][:, : rng.integers(1, 4)]


def one_hot(rng: Rng, n: int) -> np.ndarray:
    k = between(rng, 2, 9)
    chances = rng.dirichlet(np.full(k, rng.choice([2, 50])))
    return np.eye(k)[rng.choice(k, n, p=chances)]


def flags(rng: Rng, n: int) -> np.ndarray:
    q = between(rng, 1, 12)
    return 1.0 * (rng.random((n, q)) < rng.uniform(0.02, 0.6, q))


def lumpy(rng: Rng, n: int) -> np.ndarray:
    values = rng.integers(100, size=(rng.integers(2, 6), 1)) + np.arange(rng.integers(1, 3))
    return rng.choice(values.ravel() * 1.0, (n, 1))


def copies(rng: Rng, n: int) -> np.ndarray:
    k = rng.integers(2, 4)
    jitter = rng.choice([0, 0.05]) * rng.normal(size=(n, k))
    return (rng.normal(size=(n, 1)) + jitter) * rng.uniform(0.5, 3, k)


def grades(rng: Rng, n: int) -> np.ndarray:
    top = rng.integers(1, 4)
    return np.clip(np.round(rng.uniform(0.8, 1.6) * factor(rng, n)), -top, top)


def mostly_zero(rng: Rng, n: int) -> np.ndarray:
    shape = (n, between(rng, 1, 20))
    return rng.exponential(size=shape) * (rng.random(shape) < rng.uniform(0.02, 0.5))


NUISANCES = {
    independent: 6,
    factor: 2.5,
    blocks: 1,
    skewed: 1.5,
    heavy: 0.7,
    uniform: 1,
    clock: 1.3,
    one_hot: 1.5,
    flags: 0.8,
    lumpy: 0.5,
    copies: 1.3,
    grades: 1.3,
    mostly_zero: 1.3,
}


# Whole tables.


def draw_labels(rng: Rng, n: int, c: int) -> np.ndarray:
    kind = pick(rng, {"even": 5, "uneven": 3.5, "rare": 1.5 * (n > 400)})
    shares = np.ones(c) if kind == "even" else rng.uniform(1, 6, c)
    if kind == "rare":
        shares[0] = shares[1:].sum() * log_uniform(rng, max(0.005, 5 / n), 0.06)
    return rng.permutation(
        np.r_[np.arange(2 * c) % c, rng.choice(c, n - 2 * c, p=shares / shares.sum())]
    )


def groups(rng: Rng, y: np.ndarray, c: int) -> np.ndarray:
    centers = pick(rng, GEOMETRIES)(rng, c)
    centers += 1e-3 * rng.normal(size=centers.shape)
    n, q = len(y), centers.shape[1]
    gap = rng.uniform(2.3, 5.5) if rng.random() < 0.4 else rng.uniform(5.5, 12)
    # The more columns share a signal, and the fewer rows, the stronger it must be to be found.
    gap = max(gap, 2.5 * (q * c * c / n) ** 0.25)
    centers *= gap / max(pdist(centers).min(), 0.2 * np.median(pdist(centers)) / c)
    if q < 20 and rng.random() < 0.1:
        centers[rng.integers(c)] += log_uniform(rng, 20, 2e4)
    noise = rng.normal(size=(n, q))
    kind = pick(rng, {"round": 7, "unequal": 1, "correlated": 1.2, "heavy": 0.6})
    if kind == "unequal":
        noise *= rng.uniform(0.5, 1.5, (c, q if rng.random() < 0.5 else 1))[y]
    elif kind == "correlated":
        noise += rng.normal(size=(n, 2)) @ rng.normal(0, rng.uniform(0.3, 1), (2, q))
    elif kind == "heavy":
        noise /= np.sqrt(rng.chisquare(5, (n, 1)) / 4)
    return centers[y] + noise


def recorded(rng: Rng, X: np.ndarray) -> np.ndarray:
    """Return the columns as they might be written down."""
    kind = pick(rng, {"as is": 15, "money": 1.3, "grades": 1, "counts": 0.8, "yes or no": 0.5})
    X = X - np.median(X, axis=0)
    if kind == "as is" or np.abs(X).max() > 25 or (kind != "money" and X.shape[1] < 4):
        return X
    if kind == "money":
        return 100 * np.exp(rng.uniform(0.4, 1.1) * X)
    if kind == "grades":
        return np.clip(np.round(X + rng.uniform(-1, 1)), -2, 2)
    if kind == "counts":
        return rng.poisson(np.logaddexp(0, X + rng.uniform(-2, 1))) * 1.0
    return 1.0 * (rng.uniform(0, 1.5) < X)


def measurements(rng: Rng, c: int, n: int) -> Case:
    y = draw_labels(rng, n, c)
    signal = recorded(rng, groups(rng, y, c))
    count = pick(rng, {0: 2, 1: 4, 2: 2.5, 3: 1.5})
    noise = [pick(rng, NUISANCES)(rng, n) for _ in range(count)]
    X = np.hstack([signal, *noise])
    if signal.min() > 0 and rng.random() < 0.7:
        X[:, signal.shape[1] :] = np.exp(np.clip(X[:, signal.shape[1] :], -9, 9))
    informative = np.arange(X.shape[1]) < signal.shape[1]
    if rng.random() < 0.025:
        # One group is a single row many times over, as with blank forms or idle sensors.
        repeats = np.full(min(between(rng, n // 4, 8 * n), 1500), np.argmax(y == 0))
        rows = np.r_[np.flatnonzero(y != 0), repeats]
        X, y = X[rows], y[rows]
    spoil(rng, X, y)
    units = pick(rng, {"same": 4.5, "any": 4, "standardised": 1, "loud noise": 0.5})
    if units == "any":
        X *= 10 ** rng.uniform(-2, 2, X.shape[1])
    elif units == "standardised":
        X /= X.std(axis=0) + 1e-12
    elif units == "loud noise":
        X[:, ~informative] *= rng.uniform(3, 30, np.count_nonzero(~informative))
    return Case(X, y, informative)


def spoil(rng: Rng, X: np.ndarray, y: np.ndarray) -> None:
    """Now and then, turn some rows into strays."""
    share = pick(rng, {0: 16, 0.01: 2.5, 0.04: 0.5, 0.2: 1})
    if not share:
        return
    rows = rng.choice(len(y), max(int(share * len(y)), 1), replace=False)
    if share < 0.1 and rng.random() < 0.3:
        X[rows, rng.integers(X.shape[1], size=len(rows))] += 50 * X.std()
    else:
        X[rows] += X.std(axis=0) * rng.uniform(-10, 10, (len(rows), X.shape[1]))
    y[rows] = -1


def questionnaire(rng: Rng, c: int, n: int) -> Case:
    y = draw_labels(rng, n, c)
    answers = rng.integers(2, 6)
    q = between(rng, 4, 20)
    given = rng.integers(answers, size=(n, q + rng.integers(0, 40)))
    leaning = rng.random((n, q)) < rng.uniform(0.35, 0.85)
    given[:, :q] = np.where(leaning, rng.integers(answers, size=(c, q))[y], given[:, :q])
    return Case(np.eye(answers)[given].reshape(n, -1), y)


def word_counts(rng: Rng, y: np.ndarray, c: int, p: int, length: float) -> np.ndarray:
    raised = rng.random((c, p)) < log_uniform(rng, 0.01, 0.1)
    rates = np.where(raised, rng.uniform(3, 12), 1) / (rng.uniform(5, 50) + np.arange(p))
    expected = (rates / rates.sum(axis=1, keepdims=True))[y]
    return rng.poisson(expected * length * rng.lognormal(0, rng.uniform(0, 0.7), (len(y), 1)))


def documents(rng: Rng, c: int, n: int) -> Case:
    y = draw_labels(rng, min(max(n, 60 * c), 1000), c)
    counts = word_counts(rng, y, c, between(rng, 500, 2500), log_uniform(rng, 25, 150))
    if rng.random() < 0.5:
        counts[: rng.integers(3, 15), -40:] = 1  # boilerplate
    if rng.random() < 0.25:
        return Case(counts * 1.0, y)
    return Case(TfidfTransformer().fit_transform(counts).toarray(), y)


def cells(rng: Rng, c: int, n: int) -> Case:
    y = draw_labels(rng, min(n, 700), c)
    counts = word_counts(rng, y, c, between(rng, 200, 1500), log_uniform(rng, 60, 1500))
    depth = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return Case(
        counts * 1.0 if rng.random() < 0.25 else np.log1p(counts / depth * np.median(depth)), y
    )


def directions(rng: Rng, c: int, n: int) -> Case:
    """Rows whose length says nothing, as with spectra of unequal brightness."""
    y = draw_labels(rng, n, c)
    p = between(rng, 3, 300)
    X = rng.normal(size=(c, p))[y] * rng.uniform(4, 9) / p**0.5 + rng.normal(size=(n, p))
    X += rng.choice([0, 5]) * rng.random(p)
    return Case(X * rng.lognormal(0, rng.uniform(0.3, 1.2), (n, 1)), y)


def sizes_of_things(rng: Rng, c: int, n: int) -> Case:
    """Lengths, areas and counts in their own units, which share a few skewed factors."""
    y = draw_labels(rng, n, c)
    k = between(rng, 2, 6)
    centers = rng.normal(size=(c, k))
    centers *= rng.uniform(2.2, 5) / np.median(pdist(centers))
    factors = centers[y] + rng.normal(size=(n, k)) * rng.uniform(0.6, 1.4, (c, 1))[y]
    p = between(rng, 5, 50)
    X = factors @ (rng.normal(size=(k, p)) * (rng.random((k, p)) < 0.6)) + rng.normal(
        size=(n, p)
    ) * rng.uniform(0.2, 1.5, p)
    X = np.exp(X / X.std(axis=0) * rng.uniform(0.1, 1.2, p))
    if rng.random() < 0.3:
        X = np.maximum(
            X - np.quantile(X, rng.uniform(0.4, 0.85), axis=0) * (rng.random(p) < 0.8), 0
        )
    return Case(X * 10 ** rng.uniform(-2, 2, p), y)


def arrays(rng: Rng, c: int, n: int) -> Case:
    """Few samples of many genes, with batch effects that can be stronger than the groups."""
    c = min(c, 8)
    y = draw_labels(rng, max(between(rng, 35, 200), 8 * c), c)
    n, p = len(y), between(rng, 800, 4000)
    effects = rng.normal(size=(c, p)) * (rng.random((c, p)) < log_uniform(rng, 0.01, 0.2))
    k = between(rng, 2, 12)
    loadings = (
        rng.normal(size=(k, p))
        * (rng.random((k, p)) < 0.5)
        * rng.uniform(0.2, 1)
        / np.arange(1, k + 1)[:, None] ** 0.5
    )
    X = (
        effects[y] * rng.uniform(1, 2.5)
        + rng.normal(size=(n, k)) @ loadings
        + rng.normal(size=(n, p))
    )
    X = (
        X * rng.lognormal(-0.7, 0.4, p)
        + rng.normal(6, 1.5, p)
        + rng.normal(0, rng.uniform(0, 0.4), (n, 1))
    )
    return Case(np.exp(X) if rng.random() < 0.4 else X, y)


def many_documents(rng: Rng, c: int, n: int) -> Case:
    """So many words that a sample of the rows holds each but once."""
    y = draw_labels(rng, between(rng, 3000, 9000), c)
    own = between(rng, 50, 600)
    p = c * own + between(rng, 1000, 12_000)
    rates = 1 / (rng.choice([20, 10**6]) + rng.permutation(p))
    topical = own * y[:, None] + rng.integers(own, size=(len(y), rng.integers(5, 14)))
    words = np.c_[topical, rng.choice(p, (len(y), rng.integers(15, 40)), p=rates / rates.sum())]
    rows = np.repeat(np.arange(len(y)), words.shape[1]).astype("int32")
    return Case(
        sparse.csr_array((np.ones(words.size), (rows, words.ravel().astype("int32"))), (len(y), p)),
        y,
    )


def many_cells(rng: Rng, c: int, n: int) -> Case:
    """Overdispersed counts of related types, in cells of very unequal depth."""
    y = draw_labels(rng, between(rng, 2500, 8000), c)
    p = between(rng, 800, 4000)
    is_marker = rng.random((2, c, p)) < log_uniform(rng, 0.005, 0.04)
    own, shared = is_marker * rng.normal(rng.uniform(0.7, 1.8), 0.4, (2, c, p))
    rates = np.exp(rng.normal(0, rng.uniform(1, 2), p) + own + shared[np.arange(c) % 3])
    depth = log_uniform(rng, 400, 4000) * rng.lognormal(0, rng.uniform(0.3, 0.7), (len(y), 1))
    expected = (rates / rates.sum(axis=1, keepdims=True))[y] * depth
    shape = log_uniform(rng, 1, 10)
    X = rng.poisson(rng.gamma(shape, expected / shape)).astype("float32")
    if rng.random() < 0.3:
        totals = np.maximum(X.sum(axis=1, keepdims=True), 1)
        X = np.log1p(X / totals * np.median(totals))
    return Case(sparse.csr_array(X), y)


def many_short_documents(rng: Rng, c: int, n: int) -> Case:
    """Of unequal length, and some hardly on their topic."""
    y = draw_labels(rng, between(rng, 3000, 12_000), c)
    p = between(rng, 3000, 12_000)
    lengths = 1 + rng.lognormal(np.log(log_uniform(rng, 15, 120)), 0.7, len(y)).astype(int)
    rows = np.repeat(np.arange(len(y)), lengths).astype("int32")

    def zipf(size: int) -> np.ndarray:
        rates = 1 / (rng.uniform(1, 10) + np.arange(size))
        return rng.choice(size, len(rows), p=rates / rates.sum())

    topics = rng.integers(50, p, (c, between(rng, 50, 500)))
    on_topic = rng.random(len(rows)) < (rng.uniform(0.3, 0.8) * rng.beta(3, 3, len(y)))[rows]
    words = np.where(on_topic, topics[y[rows], zipf(topics.shape[1])], zipf(p)).astype("int32")
    X = sparse.csr_array((np.ones(len(rows)), (rows, words)), (len(y), p))
    return Case(X if rng.random() < 0.6 else TfidfTransformer().fit_transform(X), y)


def long_and_thin(rng: Rng, c: int, n: int) -> Case:
    """A signal that a few thousand rows barely show."""
    c = max(c, 5)
    p = between(rng, 300, 1200)
    y = rng.integers(c, size=between(rng, 6000, 16_000))
    centers = rng.normal(size=(c, p)) * rng.uniform(4, 8) / (2 * p) ** 0.5
    return Case(rng.standard_normal((len(y), p), "float32") + centers.astype("float32")[y], y)


TABLES = {
    measurements: 76,
    sizes_of_things: 7,
    arrays: 4,
    questionnaire: 3,
    documents: 3,
    cells: 2.5,
    directions: 3,
    long_and_thin: 1.5,
    many_documents: 1.2,
}


def make(seed: int) -> Case:
    rng = np.random.default_rng([seed, 7])
    c = pick(rng, {2: 6, 3: 6, 4: 3, 5: 2, 6: 2, 8: 1.5, 10: 1, 12: 1, 20: 0.3})
    n = between(rng, 2500, 8000) if rng.random() < 0.05 else between(rng, 50, 1500)
    case = pick(rng, TABLES)(rng, c, max(n, rng.integers(15, 50) * c))
    order = rng.permutation(case.X.shape[1])
    return Case(
        case.X[:, order], case.y, None if case.informative is None else case.informative[order]
    )


def patterns(rng: Rng) -> Case:
    """Each group gives one set of answers, with few slips or none."""
    c = pick(rng, {2: 5, 3: 2, 5: 1, 8: 1})
    y = draw_labels(rng, c * between(rng, 15, 300), c)
    levels = pick(rng, {2: 3, 3: 1, 5: 1})
    p = between(rng, 4 + 2 * c, 80)
    X = rng.integers(levels, size=(c, p))[y]
    slips = rng.random(X.shape) < rng.choice([0, 0.01, 0.05, 0.15])
    X = np.where(slips, rng.integers(levels, size=X.shape), X)
    return Case(np.c_[X, rng.normal(size=(len(y), rng.integers(1, 6)))], y)


def ratings(rng: Rng) -> Case:
    """Each group leans its own way on every scale of a survey."""
    c = pick(rng, {2: 2, 3: 3, 4: 2, 6: 1})
    y = draw_labels(rng, between(rng, 60 * c, 2000), c)
    top = pick(rng, {3: 1, 4: 4, 6: 2})
    leanings = top * rng.choice([0.15, 0.5, 0.85], (c, between(rng, 6, 30)))
    return Case(rng.normal(leanings[y], top * rng.uniform(0.13, 0.24)).round().clip(0, top), y)
