"""Tools that fit more than once: paths, gap curves, stability and alternatives."""
