"""What a file does not declare: where its table is, and the type of each column."""
