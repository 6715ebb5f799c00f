"""Starts the services in the order of their `depends_on`, and waits for each one's own health check."""

from __future__ import annotations

import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import psutil
import yaml

from crawlhouse.config.deployment import Deployment
from crawlhouse.config.locations import write_bytes
from crawlhouse.errors import UserError
from crawlhouse.orchestration.local.components import Component, running
from crawlhouse.orchestration.local.home import ADMIN, Home
from crawlhouse.orchestration.local.launcher import LocalAirflow
from crawlhouse.orchestration.local.rest import RestApi
from crawlhouse.orchestration.names import crawl_dag_id

from .compose import Service, read_services

S3_SERVERS = {"seaweedfs": "weed", "minio": "minio"}
_PROGRAMS = ("postgres", "initdb", "pg_isready", "redis-server", "redis-cli", "wget", "make", "airflow", "celery")
_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


@dataclass(frozen=True)
class Cluster:
    airflow: LocalAirflow
    deployment: Deployment
    services: Mapping[str, Service]
    components: list[Component]

    def kill(self, name: str) -> None:
        [component] = [each for each in self.components if each.name == name]
        self.components.remove(component)
        component.kill()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """It is kept, for its logs, if the block fails."""
    folder = Path(tempfile.mkdtemp(prefix="crawlhouse-cluster-"))
    try:
        yield folder
    except BaseException:
        if any(folder.iterdir()):
            print(f"The logs and the data are kept in {folder}.", file=sys.stderr)
        else:
            folder.rmdir()
        raise
    shutil.rmtree(folder)


@contextmanager
def cluster(folder: Path, s3: str, definition: Mapping[str, Any], variables: Mapping[str, str]) -> Iterator[Cluster]:
    """Healthy services with two workers, which have read the crawl's definition. This process gets their S3 keys."""
    if missing := [name for name in (*_PROGRAMS, S3_SERVERS[s3]) if not shutil.which(name, path=_PATH)]:
        raise UserError(f"These programs are not on the PATH: {', '.join(missing)}. See docs/deployment.md.")
    if s3 == "seaweedfs" and any(each.info["name"] == "weed" for each in psutil.process_iter(["name"])):
        raise UserError("SeaweedFS is running already, and a second would take its sockets in /tmp. Use S3=minio.")
    for number in (signal.SIGTERM, signal.SIGHUP):  # the services get no signal but ours
        signal.signal(number, signal.default_int_handler)
    folder.chmod(0o711)  # PostgreSQL may run as another user
    services, components = read_services(folder, s3, 2, variables), list[Component]()
    settings, address = services["init"].environment, f"http://{services['api-server'].address}:8080"
    _use_store(settings)
    deployment = Deployment.from_environment(settings)
    airflow = LocalAirflow(address, Home(folder), RestApi(address), components)
    order = TopologicalSorter({name: service.needs for name, service in services.items()})
    order.prepare()
    with ExitStack() as stack:
        while ready := [services[name] for name in order.get_ready()]:
            started = [stack.enter_context(_start(service, airflow.home)) for service in ready]
            for service, component in zip(ready, started, strict=True):
                if service.health_check:
                    components.append(component)
                    airflow.wait_for(f"{service.name} to be healthy", partial(_is_healthy, service))
                elif component.process.wait():
                    raise component.failure()
                if service.name == "init":  # which made the bucket
                    location = f"{deployment.crawls}/{definition['name']}.yaml"
                    write_bytes(location, yaml.safe_dump(dict(definition)).encode(), replacing=None)
                order.done(service.name)
        airflow.api.log_in(ADMIN, settings["ADMIN_PASSWORD"])
        airflow.wait_for("the crawl's DAG", lambda: crawl_dag_id(definition["name"]) in airflow.api.dag_ids())
        yield Cluster(airflow, deployment, services, components)


def _use_store(settings: Mapping[str, str]) -> None:
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.update({name: value for name, value in settings.items() if name.startswith("AWS_")})


@contextmanager
def _start(service: Service, home: Home) -> Iterator[Component]:
    service.folder.mkdir(mode=0o700)
    (service.folder / "tmp").mkdir()
    user: dict[str, Any] = {}
    if service.name == "postgres" and os.geteuid() == 0:  # it refuses to run as root
        nobody = pwd.getpwnam("nobody")
        os.chown(service.folder, nobody.pw_uid, nobody.pw_gid)
        user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    name, environment = service.name, _environment(service)
    with running(name, service.command, environment, home.log(name), cwd=service.folder, **user) as component:
        yield component


def _is_healthy(service: Service) -> bool:
    assert service.health_check
    return not subprocess.run(service.health_check, env=_environment(service), capture_output=True).returncode


def _environment(service: Service) -> dict[str, str]:
    """Nothing is inherited but the PATH. With a home of its own, a worker has its own cache and locks."""
    return {"PATH": _PATH, "HOME": str(service.folder), "TMPDIR": str(service.folder / "tmp"), **service.environment}
