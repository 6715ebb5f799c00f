"""The trigger form: what one run may do differently from its definition."""

from collections.abc import Mapping
from typing import Any

from airflow.sdk import Param

from crawlhouse.config.definition import Definition
from crawlhouse.config.loading import override

_SETTINGS = {"duration": "batch.duration", "shards": "batch.shards"}


def crawl_params() -> dict[str, Param]:
    return {
        "duration": Param(
            None,
            type=["string", "number", "null"],
            title="Fetching time",
            description="How long each shard fetches in this batch: seconds, or 90s, 10m, 2h. Empty: as defined.",
        ),
        "shards": Param(
            None,
            type=["integer", "null"],
            minimum=1,
            title="Shards",
            description="The most fetch and extract pairs that this batch is split into. Empty: as defined.",
        ),
        "adopt": Param(
            False,
            type="boolean",
            title="Adopt the open batch",
            description="Take over a batch that someone else has open, such as a `crawlhouse run` on a machine "
            "that is gone. That owner can then no longer commit.",
        ),
    }


def with_params(definition: Definition, params: Mapping[str, Any]) -> Definition:
    given = {setting: params[name] for name, setting in _SETTINGS.items() if params[name] not in (None, "")}
    return override(definition, given)
