"""The HTTP API, its pages and the `halfspace` command."""
