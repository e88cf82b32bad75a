"""What both families share on the row sample: starts, the judge, the number of clusters."""
