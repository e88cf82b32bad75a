"""The data as row blocks: where they come from, their summaries and the row sample."""
