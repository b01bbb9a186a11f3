"""Running one part of the service: the API under granian, or a worker."""

import gc
import logging
import os
import resource
import signal
import socket
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from multiprocessing.util import Finalize
from typing import Any

from halfspace import machine
from service.http import scratch
from service.processes.reaper import end_with_parent
from service.settings import Settings, SettingsError

# -P: a `service` or `worker` in the user's own folder must not stand in for ours.
PYTHON = (sys.executable, "-P", "-m")
WORKER = [*PYTHON, "worker"]
DRAIN_SECONDS = 30

_SPARE_THREADS = 512  # For quick requests, however many slow ones there are.
_OPEN_FILES = (65_536, 10_240)  # macOS may refuse more than the second, whatever its hard limit.
_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s api %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"service": {"level": "INFO"}, "_granian": {"level": "ERROR"}},
}


def require_free_port(settings: Settings) -> str:
    """Return the address to bind. Granian itself would share the port with another granian."""
    try:
        family, kind, *_, address = socket.getaddrinfo(
            "127.0.0.1" if settings.host == "localhost" else settings.host,
            settings.port,
            type=socket.SOCK_STREAM,
        )[0]
        with socket.socket(family, kind) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
    except (OSError, OverflowError) as error:
        raise SettingsError(
            f"Cannot listen on {settings.host} port {settings.port} ({error}). "
            "Stop what uses it, or choose another with --port."
        ) from None
    return str(address[0])


def require_usable_redis(url: str) -> list[str]:
    """Return what works less well with it. One that is not up yet is no reason to stop."""
    from redis import RedisError

    from store import requirements
    from store.connection import Connection
    from store.errors import StoreError, explain

    try:
        requirements.require(connection := Connection(url))
        return requirements.limitations(connection)
    except ValueError, TypeError:
        # The library's message could quote the password.
        raise SettingsError(
            "The Redis URL must look like redis://:PASSWORD@HOST:6379/0, with any special "
            "characters in the password percent-encoded, and only redis-py's options in its query."
        ) from None
    except StoreError as error:
        raise SettingsError(error.detail) from None
    except RedisError as error:
        if (explained := explain(error)) and explained.code == "store_unavailable":
            return []
        raise SettingsError(explained.detail if explained else f"Redis failed: {error}") from None


def raise_file_limit() -> None:
    """Each connection takes a descriptor, and the usual soft limits are 256 and 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _OPEN_FILES:
        wanted = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            if 0 <= soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return


def run_worker(settings: Settings) -> None:
    """Become the worker, which the API's package may not import."""
    require_usable_redis(str(settings.redis_url))
    raise_file_limit()
    os.execve(sys.executable, WORKER, worker_environment(settings))


def worker_environment(settings: Settings) -> dict[str, str]:
    threads = str(settings.job_threads or machine.cores())
    limits = dict.fromkeys(_THREAD_VARIABLES, "1") | {"POLARS_MAX_THREADS": threads}
    settings = replace(settings, max_job_memory_bytes=settings.limits.job_memory_bytes)
    return settings.environment() | limits


def run_api(settings: Settings) -> None:
    from granian.constants import HTTPModes, Interfaces
    from granian.log import LogLevels
    from granian.server import Server

    settings.check()
    address = require_free_port(settings)
    for limitation in require_usable_redis(str(settings.redis_url)):
        print(limitation, file=sys.stderr)
    raise_file_limit()
    # Scoring is many small products on many threads, which BLAS's own threads only slow.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    os.environ.setdefault("POLARS_MAX_THREADS", str(machine.cores()))
    with scratch.folder(settings.scratch) as metrics:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(metrics)
        Server(
            "halfspace",
            address=address,
            port=settings.port,
            interface=Interfaces.WSGI,
            http=HTTPModes.http1,
            workers=settings.api_processes,
            blocking_threads=settings.max_uploads + settings.max_waiters + _SPARE_THREADS,
            backpressure=4096,
            respawn_failed_workers=True,
            workers_kill_timeout=DRAIN_SECONDS,
            log_level=LogLevels.error,
            log_dictconfig=_LOGGING,
        ).serve(target_loader=partial(_load, settings), wrap_loader=False)


def _load(settings: Settings) -> Any:
    """Build the application inside an API process."""
    from halfspace.compiled import warm_up_prediction
    from service.app import create_app
    from service.backend import Backend

    logging.captureWarnings(True)
    # A prediction needs the GIL several times, and may wait this long each time.
    sys.setswitchinterval(0.001)
    backend = Backend(settings)
    backend.start()
    end_with_parent()  # An orphan would keep the port.
    # Granian installs its own signal handlers after this, but they too write to the wakeup pipe.
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)

    def release_waiters_on_stop() -> None:
        while os.read(signals, 1)[0] not in (signal.SIGTERM, signal.SIGINT):
            pass
        backend.waiting.drain()

    threading.Thread(target=release_waiters_on_stop, daemon=True).start()
    Finalize(None, backend.traffic.flush, exitpriority=0)  # A child process skips `atexit`.
    Finalize(None, backend.models.watch.withdraw, exitpriority=0)
    backend.models.watch.may_enrol = True
    warm_up_prediction()
    app = create_app(backend)
    gc.freeze()  # Or each full collection would walk every imported module while requests wait.
    return app
