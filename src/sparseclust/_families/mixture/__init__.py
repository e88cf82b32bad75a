"""The fuzzy Student-t and Gaussian mixtures."""
