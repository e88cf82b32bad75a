"""Simulated customers, with missing values and categories, through a Pipeline."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sparseclust import LassoKMeans

rng, n = np.random.default_rng(0), 900
segment = rng.integers(3, size=n)
customers = pd.DataFrame(
    {
        "$ spent": rng.lognormal(np.array([4.0, 5.5, 7.0])[segment], 0.4),
        "visits": rng.poisson(np.array([3, 20, 9])[segment]),
        "age": rng.normal(np.array([50, 28, 42])[segment], 6).round(),
        "km to shop": rng.exponential(8, n),
        "plan": np.where(rng.random(n) < np.array([0.05, 0.2, 0.9])[segment], "premium", "basic"),
        "region": rng.choice(["north", "south", "east", "west"], n),
    }
)
customers.loc[rng.random(n) < 0.05, "age"] = np.nan

prepare = make_column_transformer(
    (OneHotEncoder(drop="if_binary", sparse_output=False), ["plan", "region"]),
    remainder=SimpleImputer(strategy="median"),
    verbose_feature_names_out=False,
).set_output(transform="pandas")

# No scaler: the estimator chooses the scaling, and reports in the table's own units.
pipeline = make_pipeline(prepare, LassoKMeans(3, random_state=0)).fit(customers)
print(pipeline[-1].summary())
print("Segments of five customers:", pipeline.predict(customers.head()))
