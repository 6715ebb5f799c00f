"""What a route works with: the request's user and crawl, and helpers to render or redirect."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import BrokenDefinition, list_definitions
from crawlhouse.console.formats import FILTERS
from crawlhouse.console.ports import Airflow
from crawlhouse.console.security import MAX_FORM_BYTES, LoggedIn, form_token, matches, signature
from crawlhouse.lake.head import Head, stored_definition
from crawlhouse.lake.lake import Lake
from crawlhouse.operations.definition_file import DefinitionFile
from crawlhouse.query.why import in_words
from crawlhouse.stages.check.findings import EXAMPLES

_NOT_TYPED = ("token", "version", "kept", "kept_name", "check", "start", "q", "page")
_TEMPLATES = Environment(
    loader=PackageLoader("crawlhouse.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(FILTERS, in_words=in_words)
_TEMPLATES.globals.update(most_failing_rows=EXAMPLES)


class _Screen:
    def __init__(self, request: Request, user: LoggedIn) -> None:
        self.request, self.user = request, user
        self.deployment: Deployment = request.app.state.deployment
        self.airflow: Airflow = request.app.state.airflow
        self.lake = Lake(self.deployment.lake)

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        query = self.request.query_params
        said = query.get("said", "")
        values = {"typed": _typed(self.request), "errors": {}, **values}
        return _html(
            self.request,
            template,
            status,
            token=form_token(self.request, self.user),
            most_bytes=MAX_FORM_BYTES,
            user_name=self.user.name,
            said=said if matches(query.get("by", ""), signature(self.request, "said", said)) else "",
            query={name: value for name, value in query.items() if name not in ("said", "by")},
            **values,
        )


class _CrawlScreen(_Screen):
    def __init__(self, request: Request, user: LoggedIn, crawl: str) -> None:
        super().__init__(request, user)
        self.name, self.crawl = crawl, self.lake.crawl(crawl)
        # Compared as listed, since some file systems would also answer to a name in another case.
        if crawl not in [each.name for each in self.lake.crawls()] and self.definition is None:
            raise HTTPException(404, f"There is no crawl called {crawl}.")

    @cached_property
    def definition(self) -> Definition | BrokenDefinition | None:
        """None for a crawl that is only in the lake."""
        return next((each for each in list_definitions(self.deployment.crawls) if each.name == self.name), None)

    @property
    def definition_in_force(self) -> Definition | None:
        """The saved one or, if its file is broken or gone, that of the last batch."""
        if isinstance(self.definition, Definition):
            return self.definition
        return stored_definition(self.head.definition) if self.head.definition else None

    @property
    def valid_definition(self) -> Definition | None:
        return self.definition if isinstance(self.definition, Definition) else None

    def definition_file(self) -> DefinitionFile:
        return DefinitionFile.named(self.name, self.deployment)

    @cached_property
    def head(self) -> Head:
        return self.crawl.log.read()

    def url(self, path: str = "", /, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
        return f"{_root(self.request)}/crawls/{self.name}{path and '/'}{path}{given and '?'}{given}"

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        may_change = self.user.may_change(self.name)
        return super().render(template, status, crawl=self.name, url=self.url, may_change=may_change, **values)

    def redirect(self, path: str, said: str, /, **query: object) -> Response:
        """Redirects to a page that shows the message. The message is signed, so that a link cannot forge one."""
        return RedirectResponse(self.url(path, **query, said=said, by=signature(self.request, "said", said)), 303)

    def record(self, action: str, detail: str = "") -> None:
        """Records the action in Airflow's audit log, under the user's name."""
        self.airflow.record(self.name, self.user.name, action, detail)


Screen = Annotated[_Screen, Depends(_Screen)]
CrawlScreen = Annotated[_CrawlScreen, Depends(_CrawlScreen)]


def screen_of(screen: Screen, crawl: str) -> CrawlScreen:
    return _CrawlScreen(screen.request, screen.user, crawl)


def error_page(request: Request, status: int, message: str, typed: Mapping[str, str] | None = None) -> Response:
    """It gives back what was typed, and links to the console's page that led here."""
    came_from = urlsplit(request.headers.get("referer", ""))._replace(scheme="", netloc="").geturl()
    return _html(
        request,
        "error.html",
        status,
        title=HTTPStatus(status).phrase,
        code=status,
        message=message,
        said="",
        typed={name: text for name, text in (typed or {}).items() if text and name not in _NOT_TYPED},
        back=came_from if came_from.startswith(f"{_root(request)}/") and not came_from.startswith("//") else None,
    )


def _html(request: Request, template: str, status: int, **values: Any) -> Response:
    page = _TEMPLATES.get_template(template).render(root=_root(request), is_write=request.method == "POST", **values)
    return HTMLResponse(page, status)


def _typed(request: Request) -> dict[str, str]:
    """The fields of the form that was sent: those of a POST's body, or else the query."""
    return getattr(request.state, "typed", None) or dict(request.query_params)


def _root(request: Request) -> str:
    return str(request.scope.get("root_path", ""))
