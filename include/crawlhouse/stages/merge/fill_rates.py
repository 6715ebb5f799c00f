"""How often each record field was filled, in the pages that a batch has read."""

from __future__ import annotations

from functools import reduce

from crawlhouse.config.records import MAX_FIELDS
from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import FillRate
from crawlhouse.tables import common_field_type


def fill_rates(engine: Engine) -> list[FillRate]:
    rows = engine.records("stages/merge/fill_rates", max_fields=MAX_FIELDS)
    return [FillRate(type=reduce(common_field_type, row.pop("types"), None), **row) for row in rows]
