"""The Airflow plugin. Every Airflow process loads it, tasks too, so the app is built only on its first request."""

from __future__ import annotations

import asyncio
import threading
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

PREFIX = "/crawlhouse"
_ROOT = urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/") + PREFIX


@cache
def _app() -> ASGIApp:
    from crawlhouse.config.deployment import Deployment
    from crawlhouse.console.app import create_app
    from crawlhouse.console.in_airflow import ThisAirflow

    deployment = Deployment.from_environment()
    return create_app(deployment, ThisAirflow(deployment))


def _dispatch() -> None:
    from crawlhouse.config.deployment import Deployment
    from crawlhouse.console.dispatcher import RunDispatcher

    RunDispatcher(Deployment.from_environment()).run_for_ever()


def _with_dispatcher(app: ASGIApp) -> ASGIApp:
    """A middleware that wraps nothing. An API server makes it once as it starts, and no other process does."""
    threading.Thread(target=_dispatch, name="crawlhouse-dispatcher", daemon=True).start()
    return app


class _LazyApp:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = await asyncio.to_thread(_app)
        await app(scope, receive, send)


class ConsolePlugin(AirflowPlugin):
    name = "crawlhouse"
    fastapi_apps = [{"name": "crawlhouse", "app": _LazyApp(), "url_prefix": PREFIX}]
    fastapi_root_middlewares = [{"name": "crawlhouse", "middleware": _with_dispatcher}]
    external_views = [
        {
            "name": "Crawls",
            "href": f"{_ROOT}/",
            "destination": "nav",
            "url_route": "crawlhouse",
            "icon": f"{_ROOT}/static/icon.svg",
        }
    ]
