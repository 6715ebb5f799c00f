"""Reads the definitions for Airflow, which deactivates every DAG that one parse of its file leaves out."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from hashlib import sha256
from pathlib import PurePosixPath
from typing import TypeVar

from pydantic import TypeAdapter

from crawlhouse.config.definition import Definition
from crawlhouse.config.loading import (
    BrokenDefinition,
    definition_files,
    load_definition,
    load_folder,
    with_unique_names,
)
from crawlhouse.errors import CrawlhouseError, StoreError, UserError
from crawlhouse.lake.stores.folder import FolderStore
from crawlhouse.system.hardware import cache_folder

log = logging.getLogger(__name__)

T = TypeVar("T")
Loaded = dict[str, Definition | BrokenDefinition]

READ_TIMEOUT = 20.0  # Airflow gives a DAG file 30 s
DIGEST_KEY = "crawlhouse_settings"  # in a crawl DAG's `default_args`


def dag_digest(definition: Definition) -> str:
    """A hash of the settings that shape a crawl's DAGs. The tasks read all others from the definition itself."""
    shaping = {"schedule": True, "airflow": True, "revisit": {"schedule"}, "batch": {"duration", "one_per_tick"}}
    return sha256(definition.model_dump_json(include=shaping).encode()).hexdigest()[:16]  # type: ignore[arg-type]


def all_definitions(crawls: str) -> list[Definition | BrokenDefinition]:
    """What the store fails to give is taken from this machine's copy of the last reading."""
    last = _remembered(crawls)
    try:
        loaded = _in_time(lambda: load_folder(crawls)) if last else load_folder(crawls)
    except CrawlhouseError as error:
        if not last:
            raise
        log.warning("The definitions could not be read, so the DAGs stay as they were: %s", error)
        return with_unique_names(last)
    for location, entry in loaded.items():
        if isinstance(entry, BrokenDefinition) and entry.is_store_fault and location in last:
            log.warning("A definition could not be read, so its DAGs stay as they were: %s", entry.message)
            loaded[location] = last[location]
    if loaded != last:
        with suppress(StoreError):  # such as a read-only home folder
            FolderStore(cache_folder()).put(_key(crawls), TypeAdapter(Loaded).dump_json(loaded))
    return with_unique_names(loaded)


def own_definition(crawls: str, name: str) -> Definition:
    """A crawl's definition as it is now. Other files are read only if the likely ones do not hold it."""
    known = {location for location, entry in _remembered(crawls).items() if entry.name == name}
    files = definition_files(crawls)
    likely = known | {at for at in files if PurePosixPath(at).stem == name}
    faults: list[CrawlhouseError] = []
    for location in sorted(files, key=lambda location: location not in likely):
        try:
            if (definition := load_definition(location)).name == name:
                return definition
        except (StoreError, UserError) as error:
            if location in likely or isinstance(error, StoreError):
                faults.append(error)
    raise faults[0] if faults else UserError(f"{crawls} has no usable definition of the crawl {name}.")


def definition_for_task(crawls: str, name: str) -> Definition:
    """Shapes the DAG in a task's process. The defaults will do for that, as no task crawls by this definition."""
    try:
        return _in_time(lambda: own_definition(crawls, name))
    except CrawlhouseError as error:
        log.warning("The definition of %s could not be read, so this task has the default timeout: %s", name, error)
        return Definition.model_validate({"name": name, "seeds": "(unread)"})


def _in_time(read: Callable[[], T]) -> T:
    """A store that is down may be tried for minutes."""
    result: Future[T] = Future()

    def work() -> None:
        try:
            result.set_result(read())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return result.result(READ_TIMEOUT)
    except TimeoutError:
        raise StoreError(f"The store did not answer within {READ_TIMEOUT:g} s.") from None


def _remembered(crawls: str) -> Loaded:
    with suppress(StoreError, ValueError):
        return TypeAdapter(Loaded).validate_json(FolderStore(cache_folder()).get(_key(crawls)) or "{}")
    return {}


def _key(crawls: str) -> str:
    return f"definitions/{sha256(crawls.encode()).hexdigest()[:32]}.json"
