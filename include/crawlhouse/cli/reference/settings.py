"""docs/settings.md, from the pydantic models."""

import inspect
import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from crawlhouse.cli.reference.markdown import listed, table
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment, variable


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield "## A crawl definition"
    yield "A YAML file. Durations are seconds, or such as `90s`, `10m` or `7d`. Sizes are bytes, or such as `10MB`."
    yield from _section(Definition, "")
    yield "## The deployment"
    yield "What the operator decides, and no definition can widen. A flag wins over its variable."
    yield table(
        ("Variable", "Flag", "Default", "Meaning"),
        (
            (f"`{variable(name)}`", f"`--{name.replace('_', '-')}`", _default(field), _meaning(field))
            for name, field in Deployment.model_fields.items()
        ),
    )


def _section(model: type[BaseModel], prefix: str) -> Iterator[str]:
    fields = model.model_fields
    yield inspect.cleandoc(model.__doc__ or "")
    yield table(
        ("Setting", "Default", "Meaning"),
        ((f"`{prefix}{field.alias or name}`", _default(field), _meaning(field)) for name, field in fields.items()),
    )
    for name, field in fields.items():
        for inner in _within(field.annotation):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                path = prefix + name + (".<name>" if get_origin(field.annotation) is dict else "")
                yield f"### `{path}`"
                yield from _section(inner, f"{path}.")


def _within(annotation: Any) -> Iterator[Any]:
    """The type, and every type that it is made of."""
    yield annotation
    for argument in get_args(annotation):
        yield from _within(argument)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel):
        return "see below"
    if isinstance(value, SecretStr) or value == "":
        return "none"
    return f"`{json.dumps(to_jsonable_python(value))}`"


def _meaning(field: FieldInfo) -> str:
    choices = [
        value for inner in _within(field.annotation) if get_origin(inner) is Literal for value in get_args(inner)
    ]
    text = field.description or ""
    return text if all(f"`{choice}`" in text for choice in choices) else f"{text} {listed(choices)}"
