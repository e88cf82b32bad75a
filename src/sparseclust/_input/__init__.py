"""What the caller holds: containers, the types of the columns, and the schema."""
