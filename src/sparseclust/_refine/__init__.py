"""From a candidate on the sample to a fixed point of its method on all rows."""
