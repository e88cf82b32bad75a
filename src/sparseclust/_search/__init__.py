"""Where a fit starts: a pool of candidates on the sample, and the score that ranks them."""
