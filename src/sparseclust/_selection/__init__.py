"""The number of clusters, the gap statistic, and the evidence of groups."""
