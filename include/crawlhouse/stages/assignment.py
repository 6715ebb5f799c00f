"""What `plan` leaves in a shard's folder for `fetch`."""

from __future__ import annotations

from pydantic import BaseModel

from crawlhouse.frontier.budget import ShardBudget

ASSIGNMENT = "assignment.json"
LEADS = "leads.parquet"
HOSTS = "hosts.parquet"  # the records of every host of the shard's sites
KNOWN = "known.parquet"  # the sorted keys of their URLs that are queued or settled


class Assignment(BaseModel):
    allowance: ShardBudget
    starts_at: float  # when the batch's first host may be asked; the slice's time counts from then
    patience: float  # how long the slice may sit idle for a host's delay
