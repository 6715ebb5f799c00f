"""The `quality` section of a crawl definition."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    ValidationError,
    model_validator,
)

from crawlhouse.config.records import RecordRule
from crawlhouse.config.values import OneOrMany, Section
from crawlhouse.tables import PUBLISHED

Trend = Literal["error_rate", "duplicate_rate", "drift"]
_TABLES = ("fetches", "documents", "links", "changes")
_NUMBER = re.compile(r"[-+]?(?:\d{1,19}(?P<fraction>\.\d*)?|(?P<alone>\.\d+))(?P<exponent>[eE][-+]?\d\d?)?")


def as_number(value: Any) -> Any:
    """A definition's file gives its numbers as text. Any other value comes back as it is."""
    match = _NUMBER.fullmatch(value) if isinstance(value, str) else None
    return value if match is None else float(value) if any(match.groups()) else int(value)


_Value = StrictBool | StrictInt | StrictFloat | StrictStr
_Bound = Annotated[StrictInt | StrictFloat, BeforeValidator(as_number)]


@dataclass(frozen=True)
class ExpectationRules:
    """How a type of expectation may be used."""

    holds: tuple[str, ...] = ()  # what its column may hold; anything, if empty
    needs: tuple[str, ...] = ()  # at least one of these arguments
    by_row: bool = True  # False if the check needs the whole column at once
    takes_mostly: bool = True


_BOUNDS, _PLAIN = ("min_value", "max_value"), ("text", "numbers", "flags")
_STATISTIC = ExpectationRules(("numbers",), _BOUNDS, by_row=False, takes_mostly=False)

# A definition may come from anyone who can use the console, so nothing here evaluates code or SQL.
EXPECTATION_TYPES = {
    "expect_column_values_to_not_be_null": ExpectationRules(),
    "expect_column_values_to_be_null": ExpectationRules(),
    "expect_column_values_to_be_unique": ExpectationRules(_PLAIN, by_row=False),
    "expect_column_values_to_be_in_set": ExpectationRules(_PLAIN, ("value_set",)),
    "expect_column_values_to_not_be_in_set": ExpectationRules(_PLAIN, ("value_set",)),
    "expect_column_values_to_be_between": ExpectationRules(("numbers",), _BOUNDS),
    "expect_column_value_lengths_to_be_between": ExpectationRules(("text",), _BOUNDS),
    "expect_column_values_to_match_regex": ExpectationRules(("text",), ("regex",)),
    "expect_column_values_to_not_match_regex": ExpectationRules(("text",), ("regex",)),
    "expect_column_min_to_be_between": _STATISTIC,
    "expect_column_max_to_be_between": _STATISTIC,
    "expect_column_mean_to_be_between": _STATISTIC,
    "expect_column_median_to_be_between": _STATISTIC,
}


class _ListItem(Section):
    """A section inside a list. An error's path stops at the list item, so the message itself names the key."""

    @model_validator(mode="wrap")
    @classmethod
    def _name_the_key(cls, given: object, handler: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return handler(given)
        except ValidationError as error:
            fault = error.errors()[0]
            if not fault["loc"] or fault["type"] == "value_error":
                raise
            is_extra = fault["type"] == "extra_forbidden"
            message = f"is not one of {', '.join(cls.model_fields)}" if is_extra else fault["msg"].lower()
            raise ValueError(f"`{fault['loc'][0]}`: {message}") from None


class ExpectationArguments(_ListItem):
    """An expectation's arguments, as Great Expectations names them."""

    column: str = Field(description="The column to check.")
    mostly: float | None = Field(
        default=None, ge=0, le=1, description="The share of rows that must pass. All, by default."
    )
    min_value: _Bound | None = Field(default=None, description="The least that passes.")
    max_value: _Bound | None = Field(default=None, description="The most that passes.")
    value_set: tuple[_Value, ...] | None = Field(
        default=None, min_length=1, max_length=1000, description="A list of values."
    )
    regex: str | None = Field(default=None, min_length=1, max_length=1000, description="A pattern, in RE2's syntax.")

    def given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Expectation(_ListItem):
    """A check of the crawl's own on one column of each batch."""

    table: str = Field(description="What to check: `fetches`, `documents`, `links`, `changes`, or `records_<name>`.")
    type: str = Field(description="The type of expectation, such as `expect_column_values_to_not_be_null`.")
    arguments: ExpectationArguments = Field(description="Its arguments.")
    severity: Literal["error", "warning"] = Field("error", description="An error quarantines the batch.")

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if self.type not in EXPECTATION_TYPES:
            raise ValueError(f"`type` should be one of {', '.join(EXPECTATION_TYPES)}")
        rules, given = EXPECTATION_TYPES[self.type], self.arguments
        if extra := given.given().keys() - {"column", *rules.needs, *(["mostly"] if rules.takes_mostly else [])}:
            raise ValueError(f"{self.type} takes no `{min(extra)}`")
        if rules.needs and not given.given().keys() & set(rules.needs):
            raise ValueError(f"{self.type} needs `{'` or `'.join(rules.needs)}`")
        if given.min_value is not None and given.max_value is not None and given.min_value > given.max_value:
            raise ValueError("`min_value` is more than `max_value`")
        if "lengths" in self.type and float in (type(given.min_value), type(given.max_value)):
            raise ValueError("a length should be a whole number")
        if not rules.by_row and self.table == "links":
            raise ValueError(f"{self.type} needs a whole column in memory, and `links` is too large for that")
        if given.regex:
            _require_linear_pattern(given.regex)
        if self.table in _TABLES:
            self._require_kind(_column_kind(self.table, given.column))
        elif not self.table.startswith("records_"):
            raise ValueError(f"`table` should be one of {', '.join(_TABLES)}, or records_ and a name")
        return self

    def require_field(self, records: Mapping[str, RecordRule]) -> None:
        """Raises ValueError if it is about records, and does not fit their fields."""
        if self.table in _TABLES:
            return
        if (rule := records.get(self.table.removeprefix("records_"))) is None or rule.function:
            raise ValueError(f"an expectation names {self.table}, but `extract.records` has no such rule with `fields`")
        if (field := rule.fields.get(self.arguments.column)) is None:
            raise ValueError(f"an expectation's `column` should be a field of {self.table}: {', '.join(rule.fields)}")
        self._require_kind(_KIND_OF_TYPE.get(field.column_type, field.column_type))

    def _require_kind(self, holds: str) -> None:
        rules, given = EXPECTATION_TYPES[self.type], self.arguments
        if rules.holds and holds not in rules.holds:
            raise ValueError(f"{self.type} is for {' or '.join(rules.holds)}, and `{given.column}` holds {holds}")
        values = (as_number(value) if holds == "numbers" else value for value in given.value_set or ())
        if any(_KIND_OF_TYPE[type(value).__name__] != holds for value in values):
            raise ValueError(f"`value_set` should hold {holds}, as `{given.column}` does")


class QualitySettings(Section):
    """What is checked before a batch is published."""

    hold_sick_hosts: bool = Field(
        default=True,
        description="Keep a host's good versions when its pages turn into one notice, or their text or a record field "
        "collapses.",
    )
    max_error_rate: float = Field(
        default=0.5, ge=0, le=1, description="Warn when more of a batch's requests are errors."
    )
    max_duplicate_rate: float = Field(
        default=0.5, ge=0, le=1, description="Warn when more of a batch's documents are duplicates."
    )
    max_drift: float = Field(
        default=0.25,
        ge=0,
        le=1,
        description="Warn when a rate is this far above its median in the crawl's last 20 batches.",
    )
    min_rows: int = Field(
        default=50, ge=1, description="A rate of fewer requests or documents than this is not judged."
    )
    stop_on: Annotated[tuple[Trend, ...], OneOrMany] = Field(
        default=(),
        description="Which of `error_rate`, `duplicate_rate` and `drift` quarantine a batch instead of warning.",
    )
    expectations: tuple[Expectation, ...] = Field(
        default=(), max_length=50, description="Checks to add to the built-in ones."
    )


# By the name of a Python type, an Arrow type or a field's type.
_KIND_OF_TYPE = {
    **dict.fromkeys(("str", "string", "text", "url"), "text"),
    **dict.fromkeys(("int", "float", "int64", "double", "number", "integer"), "numbers"),
    **dict.fromkeys(("bool", "boolean"), "flags"),
}


def _column_kind(table: str, column: str) -> str:
    schema = PUBLISHED[table].schema
    if column not in schema.names:
        raise ValueError(f"`column` should be one of those of {table}: {', '.join(schema.names)}")
    kind = str(schema.field(column).type)
    return _KIND_OF_TYPE.get(kind, kind)


def _require_linear_pattern(pattern: str) -> None:
    """Compiles the pattern with RE2 in DuckDB, which will run it and cannot backtrack."""
    import duckdb

    if "\0" in pattern:
        raise ValueError("`regex` should not hold a NUL character")
    try:
        duckdb.connect().execute("SELECT regexp_matches('', $1)", [pattern]).fetchall()
    except duckdb.Error as error:
        raise ValueError(f"`regex` should be a pattern with no look-around or back-reference: {error}") from None
