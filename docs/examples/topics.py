"""From texts to topics that are named by their words. The texts are simulated."""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

import sparseclust

TOPICS = [
    "oven flour butter recipe simmer garlic dough bake onion sauce",
    "orbit telescope galaxy comet planet rocket lunar nebula solar gravity",
    "striker referee league penalty keeper coach tackle stadium goal season",
]
rng = np.random.default_rng(0)
common = ["the", "of", "and", "to", "in", *(f"word{j}" for j in range(1500))]
chances = 1 / np.arange(1, len(common) + 1)


def text(topic: str) -> str:
    length = rng.integers(30, 200)
    filler = rng.choice(common, length, p=chances / chances.sum())
    return " ".join([*filler, *rng.choice(topic.split(), 2 + length // 12)])


texts = [text(TOPICS[i % 3]) for i in range(600)]

vectorizer = CountVectorizer()
counts = vectorizer.fit_transform(texts)
model = sparseclust.LassoKMeans("auto", random_state=0)
model.fit(counts, feature_names=vectorizer.get_feature_names_out())

for cluster in model.summary(n_markers=5, raised_only=True).clusters:
    words = ", ".join(marker.name for marker in cluster.markers)
    print(f"Topic {cluster.label}, {cluster.size} texts: {words}")
print(model.predict(vectorizer.transform(["the comet and the planet in orbit"])))
