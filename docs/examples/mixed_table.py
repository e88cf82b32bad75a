"""From a CSV file to described segments, a saved model and next month's labels.

    python mixed_table.py [customers.csv new_customers.csv]

The two files beside this script hold simulated customers. Writes segments.npz.
"""

import sys
from pathlib import Path

import pandas as pd

import sparseclust

here = Path(__file__).parent
first, later = sys.argv[1:] or (here / "customers.csv", here / "new_customers.csv")

model = sparseclust.LassoKMeans("auto", random_state=0).fit(pd.read_csv(first))
print(model.summary(n_markers=3), end="\n\n")
print(model.profiles().round(2), end="\n\n")
sparseclust.save(model, "segments.npz")

new = pd.read_csv(later)
print(new.assign(segment=sparseclust.load("segments.npz").predict(new)).head())
