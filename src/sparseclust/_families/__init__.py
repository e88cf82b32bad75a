"""From a partition of the sample to a fixed point of a method on all rows. One folder a family."""
