"""One module for each format. Each turns a file into a `Source`."""
