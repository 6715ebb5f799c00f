"""Adds a page's records to its row. Each rule is a call of its own, so one that fails costs nothing else."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import replace

import xxhash

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.functions import read_functions
from crawlhouse.config.records import RecordRule
from crawlhouse.errors import UserError
from crawlhouse.parsing.formats import Format, data_format_of
from crawlhouse.parsing.reading import RecordSource
from crawlhouse.parsing.records.collector import RecordCollector
from crawlhouse.parsing.records.function import UserFunction, load_function
from crawlhouse.system.sandbox import ParseFailure, Sandbox
from crawlhouse.tables import DocumentRow, FieldCount


class RecordReader:
    def __init__(self, definition: Definition, functions: str, sandbox: Sandbox) -> None:
        """Raises UserError if a function is not in `functions`, the deployment's setting, or cannot be imported."""
        self._rules, self._sandbox = definition.extract.records, sandbox
        self._functions = _listed_functions(self._rules, functions)
        # With a function's source in it, an edit of that function is not taken for a change of the site.
        self._recipes = {
            name: _hash(name, rule.model_dump_json(), rule.function and self._load(name))
            for name, rule in self._rules.items()
        }

    def names_for(self, url: str, found_format: str | None) -> tuple[str, ...]:
        rules = ((name, rule) for name, rule in self._rules.items() if rule.applies_to(url))
        return tuple(name for name, rule in rules if _reads(rule, data_format_of(url, found_format)))

    def add_to(self, row: DocumentRow, found_format: str | None, member: bytes) -> None:
        """`member` is the page's WARC record."""
        if not (found_format and (names := self.names_for(row.url, found_format))):
            return
        from crawlhouse.web.record_tasks import collect_records

        read_as = Format(data_format_of(row.url, found_format) or found_format)
        source = RecordSource(row.url, read_as, row.language, None, row.structured_data, row.rendered)
        row.records, failures = [], {}
        for name in names:
            how = self._functions.get(name, self._rules[name])
            try:
                given = replace(source, text=row.text) if name in self._functions else source
                found = self._sandbox.call(collect_records, name, how, given, member)
            except ParseFailure as failure:
                found, failures[name] = RecordCollector(name), str(failure).removeprefix("Unreadable: ")
                row.may_succeed_later |= failure.is_transient
            row.records += found.records
            self._count(row, found)
        row.records_error = "; ".join(f"{name}: {reason}" for name, reason in failures.items()) or None
        # With no recipe, what a timeout has cost the page is not taken for a change of the site.
        row.recipe = None if row.may_succeed_later else _hash(row.recipe, *(self._recipes[name] for name in names))
        row.is_portable = False
        if row.records or failures:
            row.data_hash = _hash(row.data_hash, *failures, *(each.name + each.fields for each in row.records))

    def _count(self, row: DocumentRow, found: RecordCollector) -> None:
        declared = self._rules[found.name].fields
        for key, field in declared.items():
            found.count_of(key).type = field.column_type
        total = len(found.records)
        row.field_counts += [FieldCount(found.name, None, filled=total, rule=self._recipes[found.name])]
        row.field_counts += found.counts.values()
        row.listed_names += [found.name] if total >= 3 else []
        for key, count in found.counts.items():
            if count.filled and not (key in declared and declared[key].optional):
                row.filled_fields += [f"{found.name}.{key}"] if 2 * count.filled >= total else []
                row.present_fields += [f"{found.name}.{key}"] if 8 * count.filled >= total else []

    def _load(self, name: str) -> str:
        function = self._functions[name]
        if (loaded := self._sandbox.call(load_function, function)).error:
            raise UserError(
                f"The function {function.target} in CRAWLHOUSE_FUNCTIONS cannot be imported: {loaded.error}. "
                "Its module must be installed, or in a folder on PYTHONPATH."
            )
        return function.target + loaded.digest


def require_functions(definition: Definition, deployment: Deployment) -> None:
    """Refuses a definition whose functions could not run, before anything is fetched for it."""
    if any(rule.function for rule in definition.extract.records.values()):
        with Sandbox(1) as sandbox:
            RecordReader(definition, deployment.functions, sandbox)


def _listed_functions(rules: Mapping[str, RecordRule], setting: str) -> dict[str, UserFunction]:
    """By the name of the rule."""
    wanted = {name: rule.function for name, rule in rules.items() if rule.function}
    listed = read_functions(setting) if wanted else {}
    for name, function in wanted.items():
        if function not in listed:
            raise UserError(
                f"extract.records.{name} names the function {function}, which is not in the deployment's "
                f"CRAWLHOUSE_FUNCTIONS. That has {', '.join(listed) or 'none'}; add {function}=my_module:my_function."
            )
    return {name: UserFunction(listed[function], tuple(sys.path)) for name, function in wanted.items()}


def _reads(rule: RecordRule, found_format: str | None) -> bool:
    if rule.function:
        return True
    return found_format in (Format.json, Format.csv) if rule.reads_json else found_format == Format.html


def _hash(*parts: str | None) -> str:
    return xxhash.xxh3_64_hexdigest("\x1f".join(part or "" for part in parts).encode())
