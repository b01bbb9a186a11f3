"""Every setting, declared once. Each is an option, a variable and a row of the manual."""

import ipaddress
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from halfspace import machine
from halfspace.limits import Limits
from store.memory import for_jobs

MIB = 1 << 20
GIB = 1 << 30

_SERVE = ("serve",)
_API = ("serve", "api")
_WORKER = ("serve", "worker")
_ALL = (*_API, "worker")


class SettingsError(Exception):
    """The service cannot start as asked."""


def _setting(
    default: Any | Callable[[], Any], about: str, commands: tuple[str, ...] = _API, shown: str = ""
) -> Any:
    metadata = {"help": about, "commands": commands, "shown": shown}
    if callable(default):
        return field(default_factory=default, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    host: str = _setting("127.0.0.1", "Address to listen on. Any but loopback needs an API key.")
    port: int = _setting(8000, "Port to listen on.")
    data: Path = _setting(
        Path("halfspace-data"), "Folder of the private Redis and the datasets.", _SERVE
    )
    redis_url: str | None = _setting(
        None,
        "An outside Redis: redis://, rediss:// or unix://. `serve` otherwise starts a private one.",
        _ALL,
    )
    object_store: str | None = _setting(
        None,
        "Where datasets are kept: a folder, or an s3://, gs:// or az:// URL.",
        _ALL,
        "the data folder; with an outside Redis, that Redis",
    )
    api_processes: int = _setting(1, "API processes.")
    workers: int = _setting(
        lambda: min(machine.cores(), 4), "Jobs that run at once.", _WORKER, "the cores, up to 4"
    )
    job_threads: int | None = _setting(
        None, "Threads for each job.", _WORKER, "the cores / the jobs now running"
    )
    memory_bytes: int = _setting(
        lambda: machine.memory() * 3 // 5,
        "Memory that this machine's jobs, file readers and large replies share.",
        _ALL,
        "60% of the memory",
    )
    api_key: str | None = _setting(None, "Key that all but the health checks need.")
    predict_key: str | None = _setting(None, "A second key that allows prediction only.")
    public_url: str | None = _setting(None, "The service's origin behind a proxy. Needs a key.")
    retain_days: float | None = _setting(
        None, "Delete older datasets, jobs and models.", shown="keep everything"
    )
    scratch: Path = _setting(
        lambda: Path(tempfile.gettempdir()),
        "Folder for spooled uploads, and for the shares of the memory budget.",
        _ALL,
        "the temporary folder",
    )
    redis_folder: Path | None = _setting(
        None, "An outside Redis's folder, to watch its free disk space."
    )
    max_upload_bytes: int | None = _setting(
        None, "Size of an uploaded file.", shown="what the disk allows"
    )
    max_read_memory_bytes: int = _setting(
        768 * MIB, "Memory to read a file, draw a plot or make a reply. Large files get more."
    )
    max_read_seconds: float = _setting(8.0, "Time to read or score a file. Large files get more.")
    max_reply_seconds: float = _setting(60.0, "Time to draw a plot or make a large reply.")
    max_unpacked_bytes: int | None = _setting(
        None, "Size of a table once unpacked.", shown="what the disk allows"
    )
    max_expansion: int = _setting(Limits.expansion, "Times that a table may outgrow its file.")
    max_columns: int = _setting(Limits.columns, "Columns of a table. LIBSVM files may be wider.")
    max_classes: int = _setting(Limits.classes, "Classes of a label.")
    max_json_depth: int = _setting(Limits.json_depth, "Nesting of JSON.")
    max_body_bytes: int = _setting(32 * MIB, "Size of a JSON or tensor body, as for /predict.")
    max_predict_values: int = _setting(50_000_000, "Numbers that one prediction may work out.")
    max_queued_jobs: int = _setting(1000, "Jobs waiting for a worker.")
    max_job_seconds: float = _setting(3600.0, "Running time of a job.")
    max_job_memory_bytes: int | None = _setting(
        None, "Memory of a job.", _ALL, "5/6 of its worker's budget: half of the memory"
    )
    max_storage_bytes: int = _setting(
        lambda: machine.memory() // 4, "All that Redis holds.", shown="a quarter of the memory"
    )
    min_free_disk_bytes: int = _setting(256 * MIB, "Disk space that must stay free.")
    max_uploads: int = _setting(64, "Uploads in progress, for each API process.")
    max_waiters: int = _setting(256, "Requests held by `?wait=`, for each API process.")
    stall_seconds: float = _setting(30.0, "Time after which a silent request body is given up.")
    model_cache_bytes: int = _setting(
        lambda: min(512 * MIB, machine.memory() // 20),
        "Models kept ready, for each API process.",
        shown="5% of the memory, up to 512 MiB",
    )

    def check(self) -> None:
        """Refuse what would leave the service open to others."""
        if self.public_url:
            parts = urlsplit(self.public_url)
            if parts.scheme not in ("http", "https") or not parts.netloc or parts.path.strip("/"):
                raise SettingsError(
                    "HALFSPACE_PUBLIC_URL must be an origin, such as https://ml.example.com."
                )
        if self.api_key:
            return
        for needs_key, what in (
            (not is_loopback(self.host), f"Listening on {self.host}"),
            (self.public_url, "HALFSPACE_PUBLIC_URL"),
            (self.predict_key, "HALFSPACE_PREDICT_KEY"),
        ):
            if needs_key:
                raise SettingsError(
                    f"{what} needs HALFSPACE_API_KEY, or anyone could use the whole service. "
                    "Make one with: openssl rand -hex 24"
                )

    def environment(self) -> dict[str, str]:
        """For a child process. Secrets go this way, as command lines are public."""
        values = {variable(f.name): getattr(self, f.name) for f in fields(self)}
        return os.environ | {name: str(v) for name, v in values.items() if v is not None}

    @property
    def limits(self) -> Limits:
        given = {f.name: getattr(self, f"max_{f.name}") for f in fields(Limits)}
        job_memory = self.max_job_memory_bytes or for_jobs(self.memory_bytes)
        return Limits(**given | {"job_memory_bytes": job_memory})

    @property
    def local_url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def variable(name: str) -> str:
    return f"HALFSPACE_{name.upper()}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
