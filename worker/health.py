"""A container's health check: exits with 0 when a worker on this host has shown signs of life."""

import os
import socket

from store import workers
from store.connection import Connection

if __name__ == "__main__":
    alive = workers.alive(Connection(os.environ["HALFSPACE_REDIS_URL"]))
    raise SystemExit(not any(name.startswith(f"{socket.gethostname()}:") for name in alive))
