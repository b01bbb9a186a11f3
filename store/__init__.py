"""Redis and the datasets' files: keys, atomic transitions, parts and the queue."""
