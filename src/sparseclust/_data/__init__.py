"""From the caller's container to blocks of rows, column statistics and the sample."""
