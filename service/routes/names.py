"""/names"""

from typing import Any

from halfspace.schemas import schema_of
from halfspace.training.spec import JobSpec
from service.backend import backend
from service.http.problems import ApiError
from service.routes.base import blueprint
from service.schemas.base import PageQuery, page_of
from service.schemas.results import Name, NameMove
from store.errors import StoreError

routes = blueprint("names", "Stable names for changing models.")

_NAME = schema_of(JobSpec)().fields["name"]


@routes.get("/names")
@routes.arguments(PageQuery, location="query", as_kwargs=True)
@routes.response(200, page_of(Name))
def list_names(limit: int, after: str | None) -> Any:
    """List names"""
    return backend().store.names.page(limit, after)


@routes.get("/names/<name>")
@routes.response(200, Name)
def get_name(name: str) -> Any:
    """Show a name's model and its earlier ones"""
    return backend().store.names.get(name)


@routes.put("/names/<name>")
@routes.arguments(NameMove, as_kwargs=True)
@routes.response(200, Name)
def move_name(name: str, model: str) -> Any:
    """Promote or roll back

    Once this has answered, no prediction uses the name's earlier model.
    """
    names = backend().store.names
    try:
        names.put(_NAME.deserialize(name), names.resolve(model))
    except StoreError as error:
        raise ApiError(422, "unknown_model", f"model: {error.detail}") from None
    return names.get(name)


@routes.delete("/names/<name>")
@routes.response(204)
def delete_name(name: str) -> None:
    """Delete a name; its models stay"""
    backend().store.names.delete(name)
