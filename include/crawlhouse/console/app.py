"""The console's web app. It is rendered on the server, and knows Airflow only through `ports.Airflow`.

A tab is a module in `routes/` with a `router`, and a template that extends `crawl.html`:

    @router.get("/crawls/{crawl}/hosts")
    def hosts(screen: CrawlScreen, q: str = "", page: PageNumber = 1) -> Response:
        rows = figures.hosts(screen.crawl, screen.head, q=q, **window(page))
        return screen.render("hosts.html", hosts=Paged.of(rows, page))

    @router.post("/crawls/{crawl}/hosts/pause")
    def pause(screen: CrawlScreen, form: Fields) -> Response:
        control.pause_host(screen.crawl, form.text("host"), screen.user.name)
        screen.record("pause host", form.text("host"))
        return screen.redirect("hosts", "The host is paused.")

- `security.guard` runs before every route, so none can forget it. It wants a login, and the right to read the
  `{crawl}` in the path. Any method but GET also needs the right to change that crawl, and the form's token.
- Routes are plain `def`, which keeps their work off the event loop.
- A route refuses a field by rendering its page again with `errors={name: message}`. The macro `input` then shows the
  message and what was typed. Any other `CrawlhouseError` becomes a page with its message.
- `static/forms.js` asks `routes/session.py` before it sends any form, so that `guard` seldom has to refuse one.
- Templates escape everything, and the policy below allows no inline script or style. They get `crawl` (the name),
  `url(path, **query)` below the crawl, `may_change`, the filters of `formats.py` and the macros of `macros.html`.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from crawlhouse.config.deployment import Deployment
from crawlhouse.console.ports import Airflow
from crawlhouse.console.routes import (
    alerts,
    batches,
    changes,
    crawls,
    definition,
    delta,
    hosts,
    new,
    pages,
    records,
    report,
    seeds,
    session,
    trial,
)
from crawlhouse.console.screens import error_page
from crawlhouse.console.security import MAX_FORM_BYTES, guard, refused_fields
from crawlhouse.errors import CrawlhouseError, StoreError, UserError

_TABS = (crawls, definition, trial, seeds, hosts, pages, records, changes, batches, alerts, delta, report)
ROUTERS = [module.router for module in (*_TABS, new, session)]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src 'self'; form-action 'self'; frame-ancestors 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def create_app(deployment: Deployment, airflow: Airflow) -> FastAPI:
    app = FastAPI(openapi_url=None, dependencies=[Depends(guard)])
    app.state.deployment, app.state.airflow = deployment, airflow
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.middleware("http")(_limit_body_and_add_headers)
    for kind in (HTTPException, RequestValidationError, CrawlhouseError):
        app.add_exception_handler(kind, _explain)
    return app


async def _limit_body_and_add_headers(
    request: Request, call_next: Callable[[Request], Awaitable[Response]]
) -> Response:
    """Refuses an oversized body before reading it, and adds the security headers to every response."""
    if "transfer-encoding" in request.headers:
        response = error_page(request, 411, "A form must state its length.")
    elif int(request.headers.get("content-length", 0)) > MAX_FORM_BYTES:
        response = error_page(request, 413, f"The console takes at most {MAX_FORM_BYTES // 10**6} MB at a time.")
    else:
        response = await call_next(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, message = 400, "\n".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
    else:
        status = 400 if isinstance(error, UserError) else 503 if isinstance(error, StoreError) else 409
        message = str(error)
    return error_page(request, status, message, await refused_fields(request))
