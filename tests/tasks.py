"""Tasks for the API's child processes, which must be able to import them."""

import os
import time

_kept = []


def hold(_, size, for_ever=False):
    block = b"x" * size
    _kept.extend([block] * for_ever)
    time.sleep(0.1)
    return os.getpid()


def spin(_):
    while True:
        pass


def await_file(_, started, release):
    started.touch()
    while not release.exists():
        time.sleep(0.01)
