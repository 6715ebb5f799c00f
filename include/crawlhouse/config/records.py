"""The `extract.records` section of a crawl definition: which fields are read from which pages."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Literal, Self, cast

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from crawlhouse.config.functions import FUNCTION_NAME
from crawlhouse.config.sites import Selector, check_selector
from crawlhouse.config.values import Pattern, Section

if TYPE_CHECKING:
    from jsonpath import JSONPath

FieldType = Literal["text", "number", "integer", "boolean", "date", "url"]

MAX_FIELDS = 200
_NAME = re.compile(r"[^\W\d]\w{0,59}")
_DATA_PATH = re.compile(r"[A-Z]\w*(\.@?[\w-]+)+|[a-z]+(:[\w-]+)+")


@cache
def json_path(path: str) -> JSONPath:
    """Compiles a JSONPath of RFC 9535, or raises ValueError."""
    from jsonpath import JSONPathEnvironment, JSONPathError

    try:
        return cast("JSONPath", JSONPathEnvironment(strict=True).compile(path))  # the RFC has no compound paths
    except (JSONPathError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"should be a JSONPath, such as $.items[*] or $['list-price']: {reason}") from None


def _check_json_path(path: str) -> str:
    json_path(path)
    return path


def _check_each(each: str) -> str:
    return _check_json_path(each) if each.startswith("$") else check_selector(each)


def _check_data_path(path: str) -> str:
    if not _DATA_PATH.fullmatch(path):
        raise ValueError(
            "should be a schema.org type and its keys, such as Product.offers.price, "
            "or an OpenGraph property, such as og:title"
        )
    return path


def _check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError("should start with a letter, and be at most 60 letters, digits and `_`")
    return name


def _check_field_name(name: str) -> str:
    if name.lower() == "url":
        raise ValueError("is the name of the column with the page's URL. Choose another, such as link")
    return _check_name(name)


def _check_function_name(name: str) -> str:
    if not FUNCTION_NAME.fullmatch(name):
        raise ValueError("should be one of the names in the deployment's CRAWLHOUSE_FUNCTIONS, and not a module's path")
    return name


def _check_locale(name: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(name.replace("-", "_")))
    except (UnknownLocaleError, ValueError):
        raise ValueError("should be a language, with or without a country, such as de or en_GB") from None


def _differ_by_more_than_case(named: Mapping[str, object]) -> Mapping[str, object]:
    spellings: dict[str, str] = {}
    for name in named:
        if (first := spellings.setdefault(name.lower(), name)) != name:
            raise ValueError(f"has both {first} and {name}, which are one name in SQL")
    return named


class FieldRule(Section):
    """One field. A plain text in its place is short for `css`."""

    css: Selector | None = Field(
        default=None, description="A CSS selector, within `each`. With no source at all, the field is `each` itself."
    )
    attribute: Annotated[str, Field(pattern=r"^[^\s\"'<>/=]+$")] | None = Field(
        default=None, description="The element's attribute to read, in place of its text."
    )
    data: Annotated[str, AfterValidator(_check_data_path)] | None = Field(
        default=None, description="A [path into the structured data](structured-data.md), such as `Product.sku`."
    )
    json_: Annotated[str, AfterValidator(_check_json_path)] | None = Field(
        default=None, alias="json", description="A JSONPath into a JSON or CSV body, within `each`."
    )
    type: FieldType = Field(default="text", description="How the value is read, and its column's type.")
    pattern: Pattern | None = Field(
        default=None,
        description="A regular expression. Its first group or its match is read. A boolean is whether it matches.",
    )
    all: bool = Field(default=False, description="A list of all matches, in place of the first.")
    optional: bool = Field(
        default=False, description="The field may vanish from a whole site, so that never makes a host sick."
    )

    model_config = Section.model_config | {"serialize_by_alias": True}

    @property
    def column_type(self) -> str:
        return self.type + "[]" * self.all

    @model_validator(mode="before")
    @classmethod
    def _text_is_a_selector(cls, given: object) -> object:
        return {"css": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.css, self.data, self.json_)) > 1:
            raise ValueError("should have only one of `css`, `data` and `json`")
        if self.attribute and (self.data or self.json_):
            raise ValueError("can have an `attribute` only with `css`")
        return self


class RecordRule(Section):
    """One kind of [record](records.md). It has either `fields` or a `function`."""

    urls: Pattern | None = Field(
        default=None, description="A regular expression, searched in the whole URL. Null is every page."
    )
    each: Annotated[str, AfterValidator(_check_each)] | None = Field(
        default=None,
        description="A CSS selector or a JSONPath, for a record at each match. With null, the page is one.",
    )
    fields: Annotated[
        dict[Annotated[str, AfterValidator(_check_field_name)], FieldRule], AfterValidator(_differ_by_more_than_case)
    ] = Field(default={}, max_length=MAX_FIELDS, description="The fields, each under its name.")
    locale: Annotated[str, AfterValidator(_check_locale)] | None = Field(
        default=None,
        description="How to read `1,299` and `01/02/2024`, such as `de` or `en_US`. With null, the page's language.",
    )
    function: Annotated[str, AfterValidator(_check_function_name)] | None = Field(
        default=None, description="One of the deployment's functions, which yields the records."
    )

    @property
    def reads_json(self) -> bool:
        return any(field.json_ for field in self.fields.values())

    def applies_to(self, url: str) -> bool:
        return self.urls is None or re.search(self.urls, url) is not None

    @model_validator(mode="after")
    def _reads_one_kind_of_body(self) -> Self:
        if bool(self.function) == bool(self.fields):
            raise ValueError("should have either `fields` or a `function`")
        if self.function and (self.each or self.locale):
            raise ValueError("can have `each` and `locale` only with `fields`")
        is_json = self.each.startswith("$") if self.each else self.reads_json
        for name, field in self.fields.items():
            if is_json != bool(field.json_):
                wanted = "a `json` path, as the body is JSON or CSV" if is_json else "no `json` path, as `each` is CSS"
                raise ValueError(f"should give the field {name} {wanted}")
            if not (self.each or field.css or field.data or field.json_):
                raise ValueError(f"should give the field {name} one of `css`, `data` and `json`")
        return self


RecordRules = Annotated[
    dict[Annotated[str, AfterValidator(_check_name)], RecordRule],
    BeforeValidator(lambda given: {} if given is None else given),
    AfterValidator(_differ_by_more_than_case),
]
