"""The collections of one Redis and its object store, together."""

from contextlib import suppress
from functools import partial

from store.connection import Connection
from store.errors import StoreError
from store.files import Files
from store.jobs import Jobs
from store.listing import older_than
from store.names import Names
from store.objects import open_object_store
from store.repository import Entry, Repository


class Store:
    def __init__(self, url: str, object_store: str | None = None) -> None:
        self.connection = Connection(url)
        objects = open_object_store(object_store) if object_store else None
        self.files = Files(self.connection, objects) if objects else None
        self.datasets = Repository(self.connection, "dataset", self.files)
        self.models = Repository(self.connection, "model")
        self.jobs = Jobs(self.connection)
        self.names = Names(self.connection)

    def model(self, ref: str) -> Entry:
        return self.models.get(self.names.resolve(ref))

    def expire(self, seconds: float) -> None:
        """Delete what is older, but for what is in use and each name's last few targets."""
        for kind, delete in (
            ("job", self.jobs.delete),
            ("dataset", self.datasets.delete),
            ("model", partial(self.models.delete, spare_recent_targets=True)),
        ):
            for id_ in older_than(self.connection, kind, seconds):
                with suppress(StoreError):
                    delete(id_)
