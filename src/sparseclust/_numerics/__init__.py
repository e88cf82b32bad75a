"""Principal axes, k-means, merging, graphs and trimming, as plain functions of arrays."""
