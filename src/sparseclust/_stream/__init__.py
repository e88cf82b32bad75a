"""`partial_fit`: the running sums of all columns, and the model that follows from them."""
