"""The real console in the test's own process, with a stand-in for Airflow."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from fastapi import HTTPException
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from crawlhouse.config.deployment import Deployment
from crawlhouse.console.app import ROUTERS, create_app
from crawlhouse.console.pools import pool_faults
from crawlhouse.console.ports import AuditEvent, Dag
from crawlhouse.console.security import form_token
from loopback import NETWORK


@dataclass(frozen=True)
class Person:
    """Rights are patterns of crawls' names."""

    name: str
    reads: str = ".*"
    changes: str = ".*"
    triggers: bool = True

    def may_read(self, crawl):
        return bool(re.fullmatch(self.reads, crawl))

    def may_change(self, crawl):
        return bool(re.fullmatch(self.changes, crawl))

    def may_trigger(self, crawl):
        return self.triggers and self.may_change(crawl)

    def may_create(self):
        return self.changes == ".*"


ADMIN, VIEWER = Person("ada"), Person("vic", changes="")


def every_route(crawl):
    """The method and a path of each of the console's routes."""
    for route in (route for router in ROUTERS for route in router.routes):
        path = route.path.format(crawl=crawl, number=1, verb="stop" if "control" in route.path else "discard")
        yield from ((method, path) for method in route.methods)


@dataclass
class StandIn:
    person: Person | None = ADMIN
    secret: str = "for tests"
    runs: list = field(default_factory=list)
    finishes: list = field(default_factory=list)
    revisits: list = field(default_factory=list)
    dags: dict = field(default_factory=dict)
    waiting: dict = field(default_factory=dict)
    pools: dict = field(default_factory=dict)
    events: list = field(default_factory=list)

    async def user(self, request):
        if self.person is None:
            raise HTTPException(401, "Not authenticated")
        return self.person

    def dag(self, crawl):
        return self.dags.get(crawl, Dag(is_paused=all(name != crawl for name, _ in self.runs), last_run=None))

    def run(self, crawl, author):
        self.runs.append((crawl, author))

    def waiting_start(self, crawl):
        return self.waiting.get(crawl)

    def cancel_start(self, crawl):
        self.waiting.pop(crawl, None)

    def finish(self, crawl, author):
        self.finishes.append((crawl, author))
        return True

    def revisit(self, crawl, author):
        self.revisits.append((crawl, author))

    def pool_faults(self, settings):
        return pool_faults(settings, self.pools)

    def with_connections(self, deployment, definition):
        return deployment

    def channel_url(self, deployment, name):
        return deployment.channel_url(name)

    def record(self, crawl, author, action, detail):
        self.events.append((crawl, AuditEvent(datetime.now(UTC), author, action, detail)))

    def history(self, crawl, most):
        return [event for name, event in reversed(self.events) if name == crawl][:most]


class Console:
    """Paths are below the console's root, as in `/crawls/test/hosts`. Redirects are followed."""

    def __init__(self, lake, crawls, **settings):
        self.folder = Path(crawls)
        self.deployment = Deployment(lake=str(lake), crawls=str(crawls), allow_networks=NETWORK, **settings)
        self.airflow = StandIn()
        self.app = create_app(self.deployment, self.airflow)
        self.client = TestClient(Starlette(routes=[Mount("/crawlhouse", self.app)]))

    def log_in(self, person):
        self.airflow.person = person
        return self

    def get(self, path, **query):
        return self.client.get(f"/crawlhouse{path}", params=query or None)

    def post(self, path, files=None, headers=None, **fields):
        """With the user's token, unless the fields give another."""
        token = form_token(self, self.airflow.person or ADMIN)
        return self.client.post(f"/crawlhouse{path}", data={"token": token, **fields}, files=files, headers=headers)
