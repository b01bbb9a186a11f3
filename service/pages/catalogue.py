"""What one page needs to know of the store: datasets' names, models' names, and searches."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property

from service.summary import features_phrase
from store.encoding import Document
from store.errors import StoreError
from store.listing import Page
from store.store import Store

_LISTED = 10
_MOST_NAMES = 1000
_MOST_PAGES_SEARCHED = 100  # in one request, which then offers to go on


class Catalogue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.dataset = cache(self._dataset)
        self.model = cache(self._model)

    def _dataset(self, id_: str) -> Document | None:
        """None once it has been deleted."""
        with suppress(StoreError):
            return self._store.datasets.get(id_).document
        return None

    def _model(self, id_: str) -> Document | None:
        with suppress(StoreError):
            return self._store.models.get(id_).document
        return None

    def has_job(self, id_: str) -> bool:
        with suppress(StoreError):
            return bool(self._store.jobs.get(id_))
        return False

    @cached_property
    def names(self) -> list[Document]:
        return sorted(self._store.names.page(_MOST_NAMES).items, key=lambda each: each["name"])

    def names_of(self, model: str) -> list[str]:
        return [each["name"] for each in self.names if each["model"] == model]

    def source(self, datasets: str | list[str] | None) -> str:
        """The datasets of a job or a model, in a few words."""
        first, *others = ids = as_list(datasets) or [""]
        found = self.dataset(first) if first else None
        name = (found["name"] or first) if found else "a deleted dataset" if first else "an import"
        return name + f" and {len(ids) - 1:,} more" * bool(others)

    def find_names(self, query: str) -> list[Document]:
        known = (each for each in self.names if self.model(each["model"]))
        return [n for n in known if _matches(query, self._of_model(self.model(n["model"]) or {}))]

    def find(self, kind: str, query: str, after: str | None) -> Page:
        """The next models, jobs or datasets that have every word of the query."""
        describe: Callable[[Document], list[object]] = {
            "models": self._of_model,
            "jobs": self._of_job,
            "datasets": lambda dataset: [dataset["id"], dataset["name"]],
        }[kind]
        found: list[Document] = []
        for _ in range(_MOST_PAGES_SEARCHED):
            page = getattr(self._store, kind).page(_LISTED, after)
            found += [each for each in page.items if not query or _matches(query, describe(each))]
            if not (after := page.next) or len(found) >= _LISTED:
                break
        return Page(found, after)

    def _of_model(self, model: Document) -> list[object]:
        own = [model["id"], model["label"], model["training"]["solver"], features_phrase(model)]
        return [*own, *self.names_of(model["id"]), *self._of_datasets(model["dataset"])]

    def _of_job(self, job: Document) -> list[object]:
        spec, solver = job["spec"], (job["training"] or {}).get("solver")
        own = [job["id"], job["status"], spec["label"], spec["name"], solver]
        return [*own, *self._of_datasets(spec["dataset"])]

    def _of_datasets(self, datasets: str | list[str] | None) -> list[object]:
        ids = as_list(datasets)
        return [*ids, *((self.dataset(each) or {}).get("name") for each in ids)]


def as_list(datasets: str | list[str] | None) -> list[str]:
    return [datasets] if isinstance(datasets, str) else datasets or []


def _matches(query: str, fields: list[object]) -> bool:
    text = " ".join(str(each) for each in fields if each).casefold()
    return all(word in text for word in query.casefold().split())
