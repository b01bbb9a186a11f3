"""Everything Redis: keys, atomic transitions, chunks and the queue."""
