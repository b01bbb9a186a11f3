"""From a table's rows to a feature matrix."""
