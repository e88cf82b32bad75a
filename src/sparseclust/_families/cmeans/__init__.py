"""k-means and the c-means, with weights on the columns."""
