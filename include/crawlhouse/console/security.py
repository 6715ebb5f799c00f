"""Authorisation and CSRF protection for every route."""

from __future__ import annotations

import hmac
import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException as StarletteError

from crawlhouse.config.definition import check_name
from crawlhouse.console.ports import User

MAX_FORM_BYTES = 20_000_000
_MAX_FIELDS = 2000  # a seed's form has one for each column of its table
_READING = ("GET", "HEAD")
_MAX_REFUSED_BYTES = 1_000_000
_DAY = 86_400


@dataclass(frozen=True)
class Form:
    data: FormData

    def text(self, name: str) -> str:
        value = self.data.get(name)
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    def texts(self) -> dict[str, str]:
        return {name: self.text(name) for name in self.data}

    def file(self, name: str) -> tuple[bytes, str] | None:
        """An upload's content and name."""
        value = self.data.get(name)
        if not isinstance(value, UploadFile) or not value.filename:
            return None
        value.file.seek(0)
        return value.file.read(), value.filename


async def _logged_in(request: Request) -> User:
    try:
        user: User = await request.app.state.airflow.user(request)
    except HTTPException:  # Airflow speaks of tokens, and has several statuses for them
        raise HTTPException(401, "Your session has ended, or you have not logged in.") from None
    return user


LoggedIn = Annotated[User, Depends(_logged_in)]


def _permitted(request: Request, user: LoggedIn) -> None:
    is_write = request.method not in _READING
    if (crawl := request.path_params.get("crawl")) is None:
        if is_write:
            require_creator(user)
        return
    try:
        check_name(crawl)
    except ValueError:
        raise HTTPException(404, "No crawl can have that name.") from None
    if not user.may_read(crawl):
        raise HTTPException(403, f"You need the right to read the DAG of {crawl}.")
    if is_write:
        require_editor(user, crawl)


def require_editor(user: User, crawl: str) -> None:
    if not user.may_change(crawl):
        raise HTTPException(403, f"You need the right to edit the DAG of {crawl}.")


def require_creator(user: User) -> None:
    if not user.may_create():
        raise HTTPException(403, "To create a crawl, you need the right to edit all DAGs.")


async def guard(request: Request, user: LoggedIn, _: Annotated[None, Depends(_permitted)]) -> AsyncIterator[Form]:
    """Runs before every route. A large body is read only after its sender has been authorised."""
    if request.method in _READING:
        yield Form(FormData())
        return
    if not _is_from_here(request):
        raise HTTPException(403, "The form was sent from another site.")
    request.state.typed = {}  # a body cannot be read twice, even if it turns out to be no form
    async with request.form(max_files=1, max_fields=_MAX_FIELDS, max_part_size=MAX_FORM_BYTES) as data:
        request.state.typed = Form(data).texts()
        given = Form(data).text("token")
        if not any(matches(given, form_token(request, user, days_ago)) for days_ago in (0, 1)):
            raise HTTPException(403, "The form has expired, or is not the console's. Load its page again.")
        yield Form(data)


Fields = Annotated[Form, Depends(guard)]


async def refused_fields(request: Request) -> dict[str, str]:
    """The texts of a refused form, to give them back. If `guard` did not read it, it is read only if it is small."""
    if (typed := getattr(request.state, "typed", None)) is not None:
        return dict(typed)
    is_small = int(request.headers.get("content-length", 0)) <= _MAX_REFUSED_BYTES
    if request.method not in _READING and is_small and _is_from_here(request):
        with suppress(StarletteError):
            async with request.form(max_files=1, max_fields=_MAX_FIELDS, max_part_size=_MAX_REFUSED_BYTES) as data:
                return Form(data).texts()
    return {}


def _is_from_here(request: Request) -> bool:
    return request.headers.get("sec-fetch-site", "same-origin") == "same-origin"


def form_token(request: Request, user: User, days_ago: int = 0) -> str:
    return signature(request, "form", user.name, int(time.time() // _DAY) - days_ago)


def signature(request: Request, *parts: object) -> str:
    return hmac.digest(request.app.state.airflow.secret.encode(), json.dumps(parts).encode(), "sha256").hex()[:32]


def matches(given: str, expected: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, expected)
