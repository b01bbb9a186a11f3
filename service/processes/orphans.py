"""Keeping a child process from outliving its parent."""

import multiprocessing
import os
import threading


def end_with_parent() -> None:
    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
