"""From a table and a spec to a `Model`."""
