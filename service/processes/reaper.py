"""Keeping child processes from outliving a parent that is killed.

Run as a program, this ends the supervisor's children. Standard input is a pipe from the supervisor,
and each line lists the process groups now running. The pipe closes however the supervisor ends.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time

_GRACE_SECONDS = 2


def end_with_parent() -> None:
    """For a process that multiprocessing started."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def signal_group(group: int, number: int) -> bool:
    """Whether the group still has a process."""
    try:
        os.killpg(group, number)
    except ProcessLookupError, PermissionError:
        return False
    return True


def main() -> None:
    groups: list[int] = []
    for line in sys.stdin:
        groups = [int(group) for group in line.split()]
    groups = [group for group in groups if signal_group(group, signal.SIGTERM)]
    deadline = time.monotonic() + _GRACE_SECONDS
    while groups and time.monotonic() < deadline:
        time.sleep(0.05)
        groups = [group for group in groups if signal_group(group, 0)]
    for group in groups:
        signal_group(group, signal.SIGKILL)


if __name__ == "__main__":
    main()
