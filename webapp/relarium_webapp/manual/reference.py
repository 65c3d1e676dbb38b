"""Writes the OpenAPI document as a page of Markdown."""

import json
from collections.abc import Iterator, Mapping, Sequence
from http import HTTPStatus
from typing import Any

from relarium_webapp.api import PREFIX
from relarium_webapp.manual.markdown import slug

Node = Mapping[str, Any]

_OPENING = f"""\
# API reference

Made from this site's OpenAPI document, `{PREFIX}/openapi.json`. Routes lie under `{PREFIX}`.
[REST API](api.md) explains them, with examples and the errors.
"""


def reference(document: Node) -> str:
    routes = {
        f"{method.upper()} {path.removeprefix(PREFIX)}": operation
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
        if path.startswith(PREFIX)
    }
    overview = [
        (f"[`{name}`](#{slug(name)})", route.get("summary", "")) for name, route in routes.items()
    ]
    blocks = [_OPENING, "## Routes", _table(("Route", "Subject"), overview)]
    for name, route in routes.items():
        blocks += [f"### `{name}`", *_route(route)]
    blocks.append("## Records")
    for name, record in document["components"]["schemas"].items():
        blocks += [f"### {name}", record.get("description", ""), _record(record)]
    return "\n\n".join(blocks)


def _route(route: Node) -> Iterator[str]:
    yield route.get("description", "")
    if route.get("security"):
        yield "It needs `Authorization: Bearer TOKEN`."
    parameters = route.get("parameters", ())
    # The heading shows the plain parts of the path already.
    if told := [p for p in parameters if (p["in"], _type(p["schema"])) != ("path", "string")]:
        yield _table(("Parameter", "In", "Type", "Default"), list(map(_parameter, told)))
        yield from (f"`{p['name']}`: {p['description']}" for p in told if "description" in p)
    if body := route.get("requestBody"):
        yield f"Body{_content(body)}."
        schemas = (part.get("schema", {}) for part in body["content"].values())
        yield from (_record(schema) for schema in schemas if "properties" in schema)
    for status, response in route["responses"].items():
        if status.startswith("2"):
            yield f"Answers {status} {HTTPStatus(int(status)).phrase}{_content(response)}."


def _parameter(parameter: Node) -> tuple[str, ...]:
    schema = parameter["schema"]
    default = _default(schema, parameter.get("required", False))
    return f"`{parameter['name']}`", parameter["in"], _type(schema), default


def _record(record: Node) -> str:
    if "properties" not in record:
        return f"{_type(record)}."
    required = record.get("required", ())
    rows = [
        (f"`{name}`", _type(field), _default(field, name in required))
        for name, field in record["properties"].items()
    ]
    return _table(("Field", "Type", "Default"), rows)


def _content(message: Node) -> str:
    typed = (part["schema"] for part in message.get("content", {}).values() if part.get("schema"))
    return next((f": {_type(schema)}" for schema in typed), "")


def _type(schema: Node) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{slug(name)})"
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"])
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "prefixItems" in schema:
        return f"({', '.join(map(_type, schema['prefixItems']))})"
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    if isinstance(values := schema.get("additionalProperties"), Mapping):
        return f"names to {_type(values)}"
    return str(schema.get("format") or schema.get("type", "anything"))


def _default(schema: Node, is_required: bool) -> str:
    if "default" in schema:
        return f"`{json.dumps(schema['default'])}`"
    return "required" if is_required else "none"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |" for line in lines)
