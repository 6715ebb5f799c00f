"""What `plan` leaves in a shard's folder for `fetch`."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, Field

from crawlhouse.frontier.budget import ShardBudget

ASSIGNMENT = "assignment.json"
QUEUE = "leads.parquet"
HOSTS = "hosts.parquet"  # the records of every host of the shard's sites
KNOWN = "known.parquet"  # the sorted keys of their URLs that are queued or visited
ASSET_QUEUE = "assets.parquet"  # only with `fetch.assets`
KNOWN_ASSETS = "known-assets.parquet"  # likewise: as KNOWN, for assets
SITES = "sites.parquet"  # only for rendering: the sorted keys of all the crawl's sites


class Assignment(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)  # the aliases are the stored names

    budget: ShardBudget = Field(validation_alias="allowance", serialization_alias="allowance")
    starts_at: float  # when the batch's first host may be asked; the slice's time counts from then
    # How long the slice may sit idle for a host's delay:
    max_idle: float = Field(validation_alias="patience", serialization_alias="patience")
