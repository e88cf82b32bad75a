"""The feature-weighted family: k-means and c-means with a weight on every column."""
