"""Started by `halfspace worker`, which passes its settings in the environment."""

import os
import secrets
import socket

if __name__ == "__main__":
    os.environ["HALFSPACE_WORKER_ID"] = f"{socket.gethostname()}:{secrets.token_hex(8)}"
    os.nice(5)  # Predictions on the same machine come first.

    from worker.app import run

    run()
