"""The folder that a local Airflow lives in, and the settings that it runs with."""

import base64
import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import crawlhouse
from crawlhouse.config.deployment import Deployment
from crawlhouse.errors import UserError
from crawlhouse.system.hardware import cores

HOST = "127.0.0.1"
ADMIN = "admin"

# Suited to one machine and someone watching. The user's own variables win over these.
_DEFAULTS = {
    "AIRFLOW__CORE__PARALLELISM": str(min(cores() + 2, 16)),
    "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",  # the default waits for DNS
    "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
    "AIRFLOW__API__INSTANCE_NAME": "crawlhouse",
    "AIRFLOW__API__ENABLE_SWAGGER_UI": "False",  # it loads its scripts from a CDN
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "10",
    "AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES": "1",
    "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
    "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.5",
    # After a crash, the lost tasks would otherwise be found only five minutes later.
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "60",
    "AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "15",
    "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "30",  # the crawl competes with the API server for the cores
    # A finished task may keep its slot, and its state unreported, until its next heartbeat is due.
    "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "1",
    "AIRFLOW__WORKERS__MAX_FAILED_HEARTBEATS": "15",
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # or macOS ends the tasks that Airflow forks
}


def shipped(folder: str) -> Path:
    """A top-level folder of the repository, which a wheel carries inside the package."""
    package = Path(crawlhouse.__file__).parent
    return (package if (package / "dags").is_dir() else package.parents[1]) / folder


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Makes a private folder, and locks it against a second crawlhouse."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "crawlhouse.lock").open("w")
    except OSError as error:
        raise UserError(f"Cannot use {folder}: {error.strerror}.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another crawlhouse is running Airflow in {folder}. Stop that one first.") from None
        yield


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def password(self) -> str:
        return self._secret("admin-password", 18)

    def log(self, component: str) -> Path:
        return self.path / "logs" / f"{component}.log"

    def task_log(self, dag_id: str, run_id: str, task_id: str, map_index: int, attempt: int) -> Path:
        folder = self.path / "logs" / f"dag_id={dag_id}" / f"run_id={run_id}" / f"task_id={task_id}"
        return (folder / f"map_index={map_index}" if map_index >= 0 else folder) / f"attempt={attempt}.log"

    def environment(self, deployment: Deployment, port: int) -> dict[str, str]:
        address = f"http://{HOST}:{port}"
        no_proxy = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), HOST]))
        # These win over the user's variables, which may describe another Airflow and its database.
        fixed = {
            "AIRFLOW_HOME": str(self.path),
            "AIRFLOW_CONFIG": str(self.path / "airflow.cfg"),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.path / 'airflow.db'}",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_ASYNC": f"sqlite+aiosqlite:///{self.path / 'airflow.db'}",
            "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(self.path / "logs"),
            "AIRFLOW__CORE__DAGS_FOLDER": str(shipped("dags")),
            "AIRFLOW__CORE__PLUGINS_FOLDER": str(shipped("plugins")),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
            "AIRFLOW__CORE__AUTH_MANAGER": "crawlhouse.orchestration.auth.CrawlsFabAuthManager",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{address}/execution/",
            "AIRFLOW__CORE__FERNET_KEY": self._secret("fernet-key", 32),
            "AIRFLOW__API_AUTH__JWT_SECRET": self._secret("jwt-secret", 66),
            "AIRFLOW__API__SECRET_KEY": self._secret("session-key", 33),
            "AIRFLOW__API__HOST": HOST,
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__API__BASE_URL": address,
            "AIRFLOW__SCHEDULER__ENABLE_HEALTH_CHECK": "False",  # its server binds every interface
            "NO_PROXY": no_proxy,
            "no_proxy": no_proxy,
        }
        return {**_DEFAULTS, **os.environ, **fixed, **deployment.environment()}

    def _secret(self, name: str, size: int) -> str:
        """Made on first use, and readable by its owner alone."""
        file = self.path / name
        if not file.exists() or not file.stat().st_size:
            file.touch(mode=0o600)
            file.write_bytes(base64.urlsafe_b64encode(secrets.token_bytes(size)) + b"\n")
        return file.read_text().strip()
