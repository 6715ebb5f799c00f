"""Reads docker-compose.yaml, and moves each container to a loopback address and a folder of its own."""

from __future__ import annotations

import random
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from . import ROOT

_VARIABLE = re.compile(r"\$\$|\$\{(\w+)(?::-([^}]*)|:\?[^}]*)?\}")

# What the images add to the file's commands. PostgreSQL's would also make a database named after its user.
_ENTRYPOINTS = {
    "s3": ["weed"],
    "postgres": [
        "sh",
        "-ec",
        'echo "$POSTGRES_PASSWORD" > password\n'
        'initdb --pgdata db --username "$POSTGRES_USER" --pwfile password --auth scram-sha-256 --encoding UTF8\n'
        'echo "CREATE DATABASE $POSTGRES_USER" | postgres --single -D db postgres\n'
        "exec postgres -D db -h 0.0.0.0 -k ''",
    ],
}
_IMAGE_SETTINGS = {
    "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
    "AIRFLOW__CORE__PLUGINS_FOLDER": str(ROOT / "plugins"),
}


@dataclass(frozen=True)
class Service:
    name: str
    address: str
    folder: Path
    command: list[str]
    environment: dict[str, str]
    health_check: list[str] | None  # None for one that runs to its end
    needs: list[str]


def read_services(folder: Path, s3: str, workers: int, variables: Mapping[str, str]) -> dict[str, Service]:
    """`variables` are what the shell of `docker compose` would hold. The secrets are made by `make .env`."""
    values = {**_secrets(folder), **variables}
    text = _VARIABLE.sub(lambda found: _value(found, values), (ROOT / "docker-compose.yaml").read_text())
    specs = yaml.safe_load(text)["services"]
    specs = {name: spec | {"entrypoint": _ENTRYPOINTS.get(name, [])} for name, spec in specs.items()}
    if s3 == "minio":
        specs["s3"] = _minio(specs["s3"])
    worker = specs.pop("worker")
    for name in (f"worker-{n + 1}" for n in range(workers)):  # a container would have a host name of its own
        specs[name] = worker | {"command": [*worker["command"], "--celery-hostname", name]}
    network = f"127.77.{random.randrange(256)}"
    addresses = {name: f"{network}.{n}" for n, name in enumerate(specs, 1)}
    return {name: _service(name, spec, addresses, folder / name) for name, spec in specs.items()}


def _secrets(folder: Path) -> dict[str, str]:
    make = ["make", "--silent", "--file", str(ROOT / "Makefile"), f"PYTHON={shlex.quote(sys.executable)}", ".env"]
    subprocess.run(make, cwd=folder, check=True)
    return dict(line.split("=", 1) for line in (folder / ".env").read_text().splitlines())


def _value(variable: re.Match[str], values: Mapping[str, str]) -> str:
    name, default = variable.groups()
    if name is None:
        return "$"
    return values[name] if default is None else values.get(name, default)


def _minio(seaweedfs: Mapping[str, Any]) -> dict[str, Any]:
    keys = seaweedfs["environment"]
    return {
        "entrypoint": ["minio"],
        "command": "server /data --address 0.0.0.0:8333",
        "environment": {
            "MINIO_ROOT_USER": keys["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": keys["AWS_SECRET_ACCESS_KEY"],
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        },
        "healthcheck": {"test": ["CMD", "wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8333/minio/health/cluster"]},
    }


def _service(name: str, spec: Mapping[str, Any], addresses: Mapping[str, str], folder: Path) -> Service:
    hosts = re.compile(rf"(?:(?<=@)|(?<=//))({'|'.join(addresses)})(?=[:/])")

    def moved(word: str) -> str:
        word = re.sub(r"\b(0\.0\.0\.0|127\.0\.0\.1)\b", addresses[name], word).replace("$(hostname)", name)
        return re.sub(r"/data$", lambda _: str(folder), word)

    command, test = spec.get("command", []), spec.get("healthcheck", {}).get("test")
    words = [*spec["entrypoint"], *(shlex.split(command) if isinstance(command, str) else command)]
    environment = {
        key: hosts.sub(lambda found: addresses[found[1]], "" if value is None else str(value))
        for key, value in spec["environment"].items()
    }
    if "build" in spec:
        environment |= {**_IMAGE_SETTINGS, "AIRFLOW_HOME": str(folder)}
    if test:
        test = [moved(word) for word in (["sh", "-c", test[1]] if test[0] == "CMD-SHELL" else test[1:])]
    needs = list(spec.get("depends_on", ()))
    return Service(name, addresses[name], folder, [moved(word) for word in words], environment, test, needs)
