"""Clusters of any shape: prototypes, a graph of the links between them, and one tree."""
