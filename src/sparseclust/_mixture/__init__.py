"""The mixture family: Student-t and Gaussian components with fuzzy memberships."""
