"""Starts an Airflow with crawlhouse's DAGs on loopback, and stops it again."""

import errno
import hashlib
import socket
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import TypeVar

from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import BrokenDefinition, list_definitions
from crawlhouse.errors import CrawlhouseError, UserError
from crawlhouse.orchestration.local.components import Component, running
from crawlhouse.orchestration.local.home import ADMIN, HOST, Home, claimed
from crawlhouse.orchestration.local.rest import RestApi
from crawlhouse.orchestration.names import crawl_dag_id
from crawlhouse.system.hardware import cores

T = TypeVar("T")

_PACKAGES = ("apache-airflow-core", "apache-airflow-providers-fab")
# They stop in the reverse order, so that tasks can still tell the API server how they ended.
_COMPONENTS = (("api-server",), ("dag-processor",), ("scheduler", "--skip-serve-logs"))
_POLL_SECONDS = 0.5
_PYTHON_MODULE = (sys.executable, "-P", "-m")
_AIRFLOW = (*_PYTHON_MODULE, f"{__package__}.preloading")


@dataclass(frozen=True)
class LocalAirflow:
    address: str
    home: Home
    api: RestApi
    components: Sequence[Component]
    username: str = ADMIN

    @property
    def password(self) -> str:
        return self.home.password

    def wait_for(self, what: str, probe: Callable[[], T | None], timeout: float = 300) -> T:
        """Asks `probe` until it gives something true. Fails as soon as one of Airflow's processes has stopped."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            for component in self.components:
                if component.process.poll() is not None:
                    raise component.failure()
            if found := probe():
                return found
            time.sleep(_POLL_SECONDS)
        raise CrawlhouseError(f"Waited {timeout:.0f} s for {what}. Airflow's logs are in {self.home.path / 'logs'}.")


@contextmanager
def local_airflow(deployment: Deployment, home: Path, port: int = 0) -> Iterator[LocalAirflow]:
    """A running Airflow that has read the DAGs, with its `api` logged in as the admin. Port 0 takes a free one."""
    versions = airflow_versions()
    definitions = list_definitions(deployment.crawls)
    folder = Home(home.expanduser().absolute())
    with claimed(folder.path), ExitStack() as stack:
        port = _free_port(port)
        environment = folder.environment(deployment, port)
        _prepare(folder, environment, versions)
        components = [
            stack.enter_context(running(name, [*_AIRFLOW, name, *flags], environment, folder.log(name)))
            for name, *flags in _COMPONENTS
        ]
        address = f"http://{HOST}:{port}"
        airflow = LocalAirflow(address, folder, RestApi(address), tuple(components))
        airflow.wait_for("Airflow to start", airflow.api.is_scheduling)
        airflow.api.log_in(airflow.username, airflow.password)
        _create_pools(airflow.api, definitions)
        _wait_for_dags(airflow, definitions)
        yield airflow


def airflow_versions() -> list[str]:
    try:
        return [metadata.version(package) for package in _PACKAGES]
    except metadata.PackageNotFoundError:
        raise UserError("This command needs the `airflow` extra. In a clone: pip install '.[airflow]'") from None


def _free_port(port: int) -> int:
    try:
        with socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        reason = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise UserError(f"Port {port} {reason}. Choose another with --port.") from None


def _prepare(home: Home, environment: Mapping[str, str], versions: Sequence[str]) -> None:
    """Sets the database up, unless that was done for this Airflow and this password."""
    stamp, database = home.path / "prepared", home.path / "airflow.db"
    wanted = hashlib.sha256(repr((versions, home.password)).encode()).hexdigest()
    if database.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    stamp.unlink(missing_ok=True)
    database.touch(mode=0o600)
    with running("set-up", [*_PYTHON_MODULE, f"{__package__}.prepare"], environment, home.log("set-up")) as set_up:
        if set_up.process.wait():
            raise set_up.failure()
    stamp.touch(mode=0o600)
    stamp.write_text(wanted)


def _create_pools(api: RestApi, definitions: Sequence[Definition | BrokenDefinition]) -> None:
    """A task in a pool that does not exist would never run."""
    settings = [definition.airflow for definition in definitions if isinstance(definition, Definition)]
    for pool in {pool for each in settings for pool in (each.fetch_pool, each.extract_pool) if pool}:
        api.ensure_pool(pool, slots=cores())


def _wait_for_dags(airflow: LocalAirflow, definitions: Sequence[Definition | BrokenDefinition]) -> None:
    """An import error ends the wait too. It may be left from an earlier start, and the UI shows it."""
    wanted = {crawl_dag_id(definition.name) for definition in definitions}
    airflow.wait_for("the DAGs", lambda: wanted <= airflow.api.dag_ids() or bool(airflow.api.import_errors()))
