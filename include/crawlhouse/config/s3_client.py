"""The one client through which all of crawlhouse reaches S3, and how its requests wait for an outage to end."""

from __future__ import annotations

import base64
import hashlib
import logging
import os
import random
import time
from collections.abc import Callable
from functools import cache
from io import BytesIO
from typing import Any, TypeVar

import boto3
import botocore.session
import urllib3
from botocore import exceptions
from botocore.config import Config

from crawlhouse.errors import StoreError

log = logging.getLogger(__name__)

OUTAGE_SECONDS = 120.0
FIRST_PAUSE, MAX_PAUSE = 0.1, 5.0

_CHECKSUM_SETTINGS = ("request_checksum_calculation", "response_checksum_validation")
_BROKEN_CONNECTIONS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    urllib3.exceptions.HTTPError,
)
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
TRANSIENT_CODES = ("RequestTimeout", "InternalError", "SlowDown")
# The endpoint that has answered. It is kept in the environment, so that a shard's new process knows it too.
_ANSWERED = "_CRAWLHOUSE_S3_ANSWERED"

Result = TypeVar("Result")


@cache
def s3_client() -> Any:
    """The process's one S3 client, set up by boto3's usual variables. Threads may share it."""
    session = botocore.session.get_session()
    profile = session.get_scoped_config()
    unset = [name for name in _CHECKSUM_SETTINGS if name not in profile and f"AWS_{name.upper()}" not in os.environ]
    config = Config(
        retries={"mode": "standard"},
        max_pool_connections=32,
        connect_timeout=10,
        **dict.fromkeys(unset, "when_required"),
    )
    client = boto3.Session(botocore_session=session).client("s3", config=config)
    if "request_checksum_calculation" in unset:
        for operation in ("PutObject", "DeleteObjects"):
            client.meta.events.register(f"before-call.s3.{operation}", _use_content_md5)
    endpoint = client.meta.endpoint_url

    def note_answer(**_: object) -> None:
        if os.environ.get(_ANSWERED) != endpoint:
            os.environ[_ANSWERED] = endpoint

    client.meta.events.register("after-call.s3", note_answer)
    return client


# A forked child must not share its parent's connections.
os.register_at_fork(after_in_child=s3_client.cache_clear)


def _use_content_md5(params: dict[str, Any], **_: object) -> None:
    """Every S3 store takes Content-MD5. Several refuse boto3's default, a CRC32 in an aws-chunked trailer."""
    params["context"].pop("checksum", None)
    body = BytesIO(params["body"]) if isinstance(params["body"], bytes) else params["body"]
    start, digest = body.tell(), hashlib.md5(usedforsecurity=False)
    while block := body.read(1 << 20):
        digest.update(block)
    body.seek(start)
    params["headers"]["Content-MD5"] = base64.b64encode(digest.digest()).decode()


# For each endpoint that is down, when it first and last failed. All requests share one wait, so that a command that
# has given up does not wait again at each step of its clean-up.
_outages: dict[str, tuple[float, float]] = {}


def ride_out(client: Any, request: Callable[[], Result], action: str) -> Result:
    """Repeats a request, with the reading of its body, for up to `OUTAGE_SECONDS` while the store is down.

    An endpoint that has never answered is more likely mistyped than down, so nothing waits for it.
    """
    endpoint, pause, since = client.meta.endpoint_url, FIRST_PAUSE, float("inf")
    while True:
        asked = time.monotonic()
        try:
            result = request()
        except Exception as error:
            if not _is_transient(error):
                _outages.pop(endpoint, None)
                raise
            if os.environ.get(_ANSWERED) != endpoint:
                raise
            first, last = _outages.get(endpoint, (asked, float("-inf")))
            if asked - last > OUTAGE_SECONDS:
                first = asked
                log.warning("S3 is failing, and is tried again for up to %.0f s: %s", OUTAGE_SECONDS, error)
            since, now = min(since, first), time.monotonic()
            _outages[endpoint] = first, now
            if (left := since + OUTAGE_SECONDS - now) <= 0:
                raise StoreError(
                    f"Could not {action}: S3 has been failing for {now - since:.0f} s ({error}). "
                    "Nothing that was stored is lost. Run this again when the store is back."
                ) from error
            time.sleep(min(left, pause * random.uniform(0.5, 1)))
            pause = min(2 * pause, MAX_PAUSE)
        else:
            _outages.pop(endpoint, None)
            return result


def _is_transient(error: Exception) -> bool:
    if isinstance(error, exceptions.ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        return status in _TRANSIENT_STATUSES or error.response.get("Error", {}).get("Code") in TRANSIENT_CODES
    return isinstance(error, _BROKEN_CONNECTIONS)
