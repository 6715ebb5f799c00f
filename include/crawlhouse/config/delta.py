"""The `delta` section of a crawl definition."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, Field

from crawlhouse.config.values import Duration, OneOrMany, Section

TYPED = "records_"
TABLE_NAME = re.compile(rf"pages|chunks|links|records|{TYPED}\w{{1,60}}")


def _check_table(name: str) -> str:
    if not TABLE_NAME.fullmatch(name.lower()):
        raise ValueError("should be pages, chunks, links, records, or records_ and a name in `extract.records`")
    return name.lower()


class DeltaSettings(Section):
    """The views that are also kept as Delta tables."""

    tables: Annotated[
        tuple[Annotated[str, AfterValidator(_check_table)], ...],
        OneOrMany,
        AfterValidator(lambda names: tuple(dict.fromkeys(names))),
    ] = Field(default=(), description="Any of `pages`, `chunks`, `links`, `records` and `records_<name>`.")
    retention: Duration = Field(
        default=86_400.0,
        description="How long a version of a table can still be read after a sync has replaced it.",
    )

    def require_rules(self, names: Iterable[str]) -> None:
        typed = {TYPED + name.lower() for name in names}
        for table in self.tables:
            if table.startswith(TYPED) and table not in typed:
                rule = table.removeprefix(TYPED)
                raise ValueError(f"`delta.tables` names {table}, but `extract.records` has no rule called {rule}")
