"""A Delta table's transaction log.

deltalake reads and writes a local copy of it, and the lake's store moves the files. So a table needs no credentials or
S3 settings of its own, and a commit is the same put-if-absent as every other in the lake.
"""

from __future__ import annotations

import json
import re
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, PostCommitHookProperties, Schema
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction, RemoveAction, Transaction, create_table_with_add_actions

from crawlhouse.errors import UserError
from crawlhouse.lake.stores import Store, StoredFile
from crawlhouse.stages.sync.progress import BATCH, LOG, LOG_FILE
from crawlhouse.system.scratch import scratch_folder

CHECKPOINT_INTERVAL = 10
_HINT = "_last_checkpoint"
_DATA_FILE = re.compile(r"part-(\d+)-(\d+)-[0-9a-f]{32}\.parquet")
# The application ids under which each commit also records the purges applied, and its own version.
_PURGES, _VERSION = "crawlhouse.purges", "crawlhouse.version"
_PROPERTIES = {"delta.dataSkippingNumIndexedCols": "0"}  # statistics would copy URLs and text into the log


class UnreadableTable(UserError):
    """A Delta table's log is damaged, or uses what deltalake does not support."""


@dataclass(frozen=True)
class DataFile:
    name: str
    size: int
    rows: int


def data_file_name(version: int, purges: int) -> str:
    """The name says which commit the file is for, so that a vacuum can tell whether that commit may still come."""
    return f"part-{version}-{purges}-{uuid.uuid4().hex}.parquet"


class DeltaLog:
    """One version of a table. Version -1 is a table that does not exist yet."""

    def __init__(self, store: Store, folder: str, local: Path, version: int | None) -> None:
        self._store, self._folder, self._local = store, folder, local
        self.version, self._checkpoint = self._download(version)
        self._table: DeltaTable | None = None
        self.batch: int | None = None
        self.purges: int | None = None
        self.is_ours = False  # whether a sync made this version, and no other writer
        self.schema = pa.schema([])
        self.files: dict[str, int] = {}  # with their sizes
        if self.version >= 0:
            with self._explained():
                self._load()

    @classmethod
    @contextmanager
    def open(cls, store: Store, folder: str, version: int | None = None) -> Iterator[DeltaLog]:
        with scratch_folder() as local:
            yield cls(store, folder, local, version)

    def is_newest(self) -> bool:
        return _newest(self._list(), "json") == self.version

    def commit(
        self, schema: pa.Schema, added: list[DataFile], removed: Iterable[str] | None, *, batch: int, purges: int
    ) -> bool:
        """Makes the next version, unless another writer has. With `removed` as None, it replaces the whole table."""
        with self._explained():
            self._commit_locally(schema, added, removed, {BATCH: batch, _PURGES: purges, _VERSION: self.version + 1})
        name = _entry(self.version + 1, "json")
        key, content = f"{self._folder}/{name}", (self._local / name).read_bytes()
        # A vacuum frees the names of old entries. And a write that was retried can be refused by its own success.
        if not ((self.is_newest() and self._store.create(key, content)) or self._store.get(key) == content):
            return False
        self.version += 1
        self._load()
        if self.version - max(self._checkpoint, 0) >= CHECKPOINT_INTERVAL:
            self._write_checkpoint()
        return True

    def vacuum(self, before: float) -> int:
        """Deletes what only the versions that were replaced before this time need. Returns the number of files."""
        version = _newest((entry for entry, file in self._list().items() if file.modified <= before), "json")
        if version < 0:
            return 0
        unused = []
        # If that version cannot be read, another vacuum or a purge has gone further.
        with suppress(UnreadableTable), DeltaLog.open(self._store, self._folder, version) as oldest:
            unused = oldest._unused(self._store.files(self._folder))
        keys = [file.key for file in unused if self._name(file) not in self.files and file.modified <= before]
        self._store.delete(keys)
        return len(keys)

    def erase_history(self) -> None:
        """Deletes all that this version does not need, whoever wrote it. The table stays readable meanwhile."""
        if self.version > 0:
            self._write_checkpoint()
        self._store.delete([file.key for file in self._unused(self._store.files(self._folder))])

    def _unused(self, files: list[StoredFile]) -> list[StoredFile]:
        """Those that neither this version nor a later sync's can need."""

        def is_needed(name: str) -> bool:
            if entry := LOG_FILE.fullmatch(name):
                return int(entry[1]) >= self._checkpoint
            if (data := _DATA_FILE.fullmatch(name)) and int(data[1]) > self.version:
                return int(data[2]) >= (self.purges or 0)
            return name in self.files or name == f"{LOG}/{_HINT}"

        return [file for file in files if not is_needed(self._name(file))]

    def _download(self, wanted: int | None) -> tuple[int, int]:
        """Copies the entries from the last checkpoint on. Gives the version, and that of the checkpoint."""
        while True:
            entries = self._list()
            version = _newest(entries, "json") if wanted is None else wanted
            checkpoint = _newest(entries, "checkpoint.parquet", version)
            needed = [entry for entry in entries if checkpoint <= entry[0] <= version]
            contents = {_entry(*entry): self._store.get(entries[entry].key) for entry in needed}
            if None not in contents.values():  # or else a vacuum came in between
                break
        (self._local / LOG).mkdir()
        for name, content in contents.items():
            (self._local / name).write_bytes(content or b"")
        return version, checkpoint

    def _load(self) -> None:
        self._table = table = DeltaTable(self._local, version=self.version)
        self.batch, self.purges = table.transaction_version(BATCH), table.transaction_version(_PURGES)
        self.is_ours = table.transaction_version(_VERSION) == self.version
        self.schema = pa.schema(table.schema().to_arrow())
        adds = pa.table(table.get_add_actions()).select(["path", "size_bytes"]).to_pylist()
        self.files = {unquote(add["path"]): add["size_bytes"] for add in adds}

    def _commit_locally(
        self, schema: pa.Schema, added: list[DataFile], removed: Iterable[str] | None, marks: dict[str, int]
    ) -> None:
        now = int(time.time() * 1000)
        adds = [AddAction(each.name, each.size, {}, now, True, json.dumps({"numRecords": each.rows})) for each in added]
        properties = CommitProperties(
            custom_metadata={BATCH: marks[BATCH]},  # which the table's history shows
            app_transactions=[Transaction(app, number) for app, number in marks.items()],
        )
        no_hooks = PostCommitHookProperties(create_checkpoint=False, cleanup_expired_logs=False)
        if self._table is None:
            create_table_with_add_actions(
                str(self._local),
                Schema.from_arrow(schema),
                adds,
                configuration=_PROPERTIES,
                commit_properties=properties,
                post_commithook_properties=no_hooks,
            )
            return
        removes = [RemoveAction(name, True, now, size=self.files[name], partition_values={}) for name in removed or ()]
        self._table.create_write_transaction(
            [*adds, *removes],
            "overwrite" if removed is None else "append",
            schema,
            commit_properties=properties,
            post_commithook_properties=no_hooks,
        )

    def _write_checkpoint(self) -> None:
        assert self._table is not None
        self._table.create_checkpoint()
        for name in (_entry(self.version, "checkpoint.parquet"), f"{LOG}/{_HINT}"):
            self._store.put(f"{self._folder}/{name}", (self._local / name).read_bytes())
        self._checkpoint = self.version

    def _list(self) -> dict[tuple[int, str], StoredFile]:
        found = ((LOG_FILE.fullmatch(self._name(file)), file) for file in self._store.files(f"{self._folder}/{LOG}"))
        return {(int(entry[1]), entry[2]): file for entry, file in found if entry}

    def _name(self, file: StoredFile) -> str:
        return file.key.removeprefix(f"{self._folder}/")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DeltaError as error:
            raise UnreadableTable(
                f"deltalake cannot use the table {self._store.address(self._folder)}. Delete that folder, and the "
                f"next sync builds it again. The cause: {error}"
            ) from error


def _entry(version: int, kind: str) -> str:
    return f"{LOG}/{version:020}.{kind}"


def _newest(entries: Iterable[tuple[int, str]], kind: str, limit: float = float("inf")) -> int:
    return max((number for number, each in entries if each == kind and number <= limit), default=-1)
