"""A log of numbered entries, each written with put-if-absent. All coordination in a lake goes through one.

An entry holds the whole state after its event, so every entry is also a checkpoint: reading costs the same however
long the log is.
"""

from __future__ import annotations

import json
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from crawlhouse.errors import StoreError, UserError
from crawlhouse.lake.head import unreadable
from crawlhouse.lake.stores import Store

FORMAT = 1
State = TypeVar("State", bound=BaseModel)


def require_known_format(found: int, address: str) -> None:
    if found > FORMAT:
        raise UserError(f"{address} is in lake format {found}, and this crawlhouse knows {FORMAT}. Upgrade crawlhouse.")


class Log(Generic[State]):
    def __init__(self, store: Store, folder: str, empty: State) -> None:
        self._store, self._folder = store, folder
        self._number, self._state = 0, empty
        self._lock = threading.RLock()

    def read(self) -> State:
        """The state after the newest entry."""
        with self._lock:
            number, newest = self._number, None
            if not number:
                hint = self._store.get(f"{self._folder}/latest")
                number = int(hint) - 1 if hint else 0
            while (entry := self._entry(number + 1)) is not None:
                number, newest = number + 1, entry
            if newest is not None:
                try:
                    self._number, self._state = number, type(self._state).model_validate(newest["state"])
                except ValidationError as error:
                    raise unreadable(self._store.address(self._key(number)), error) from None
            return self._state

    def update(self, event: str, change: Callable[[State], State], *, author: str | None = None) -> State:
        """Append the changed state, unless it is no change. After a lost race, `change` is given the winner's state."""
        with self._lock:
            while (state := change(before := self.read())) != before:
                number, nonce = self._number + 1, uuid.uuid4().hex
                entry = {"format": FORMAT, "event": event, "at": time.time(), "author": author, "nonce": nonce}
                content = json.dumps({**entry, "state": state.model_dump(mode="json")}).encode()
                # A write that the client retried can be refused because of its own first success.
                if self._store.create(self._key(number), content) or (self._entry(number) or {}).get("nonce") == nonce:
                    self._number, self._state = number, state
                    with suppress(StoreError):  # only a hint of where to start looking
                        self._store.put(f"{self._folder}/latest", str(number).encode())
                    break
            return state

    def _key(self, number: int) -> str:
        return f"{self._folder}/{number:010}.json"

    def _entry(self, number: int) -> dict[str, Any] | None:
        content = self._store.get(self._key(number))
        if content is None:
            return None
        entry: dict[str, Any] = json.loads(content)
        require_known_format(entry["format"], self._store.address(self._key(number)))
        return entry
