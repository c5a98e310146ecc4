"""The service's documentation page, which loads nothing from elsewhere."""

from collections.abc import Mapping
from typing import Any

import jinja2


def api_page(openapi: Mapping[str, Any]) -> str:
    """Show an OpenAPI description as one page, with a form that sends a request."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader("eventnugget.display"), autoescape=True)
    return environment.get_template("api.html").render(api=openapi, kind_of=_kind_of)


def _kind_of(schema: Mapping[str, Any]) -> str:
    """Put the type of a JSON schema in words, such as "list of string"."""
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    if "anyOf" in schema:
        return " or ".join(_kind_of(choice) for choice in schema["anyOf"] if choice.get("type") != "null")
    return f"list of {_kind_of(schema['items'])}" if "items" in schema else str(schema.get("type", "any"))
