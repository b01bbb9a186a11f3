"""The OpenAPI description: what flask-smorest makes of the routes, mended for client generators."""

from importlib.metadata import version
from typing import Any

import orjson
import yaml
from flask import Flask
from flask_smorest import Api
from flask_smorest.spec.plugins import FlaskPlugin

from service.schemas.base import ProblemSchema, union_properties
from service.schemas.examples import BODIES

_PROBLEM = {
    "description": "What went wrong. Routes under /v2 give `error` alone, as their protocol says.",
    "content": {
        "application/problem+json": {"schema": ProblemSchema},
        "application/json": {"schema": {"type": "object", "required": ["error"]}},
    },
}


class DescribedApi(Api):  # type: ignore[misc]
    def __init__(self, app: Flask) -> None:
        about = {
            "title": "Halfspace",
            "version": version("halfspace"),
            "openapi_version": "3.1.0",
            "info": {"description": "POST a table, get a linear classifier."},
            "security": [{}, {"bearer": []}, {"basic": []}],
        }
        super().__init__(app, spec_kwargs=about)
        self.ma_plugin.converter.add_attribute_function(union_properties)
        for scheme in ("bearer", "basic"):
            self.spec.components.security_scheme(scheme, {"type": "http", "scheme": scheme})

    def _register_responses(self) -> None:
        self.spec.components.response(self.DEFAULT_ERROR_RESPONSE_NAME, _PROBLEM, lazy=True)

    def _register_error_handlers(self) -> None:
        """The application renders errors itself."""

    def as_yaml(self) -> str:
        found = orjson.loads(orjson.dumps(self.spec.to_dict(), option=orjson.OPT_NON_STR_KEYS))
        del found["components"]["schemas"]["PaginationMetadata"]  # flask-smorest's own
        for rule in self._app.url_map.iter_rules():
            operations = found["paths"].get(FlaskPlugin.flaskpath2openapi(rule.rule), {})
            for method in operations.keys() & {each.lower() for each in rule.methods}:
                # Generators name their functions by this, so renaming a view breaks clients.
                name = self._app.view_functions[rule.endpoint].__name__
                operations[method]["operationId"] = name + "_version" * ("<version>" in rule.rule)
                _mend(operations[method])
        found = orjson.loads(orjson.dumps(found))  # Or YAML would give shared parts an alias.
        return yaml.safe_dump(found, sort_keys=False, allow_unicode=True, width=100)


def _mend(operation: dict[str, Any]) -> None:
    operation["responses"].pop("422", None)  # `default` covers every error.
    # Swagger would make one up from the schema, with every option set.
    if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
        body["example"] = BODIES[operation["operationId"]]
    for response in operation["responses"].values():
        # A generator parses the first media type alone, so that must be the default one.
        if plain := response.get("content", {}).pop("application/json", None):
            response["content"] = {"application/json": plain} | response["content"]
    for parameter in operation.get("parameters", ()):  # A query has no way to say null.
        schema = parameter["schema"]
        if isinstance(schema.get("type"), list):
            schema["type"] = schema["type"][0]
        if "enum" in schema:
            schema["enum"] = [value for value in schema["enum"] if value is not None]
        if schema.get("default", "") is None:
            del schema["default"]
