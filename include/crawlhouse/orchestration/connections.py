"""Secrets, channels and the proxy from Airflow Connections. Only ids with our prefixes are ever read."""

from __future__ import annotations

import json
from urllib.parse import quote

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.sdk.log import mask_secret
from pydantic import SecretStr

from crawlhouse.config.credentials import Secret, secret_from
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.sites import secret_names
from crawlhouse.errors import UserError

SECRET_PREFIX = "crawlhouse_secret_"
CHANNEL_PREFIX = "crawlhouse_channel_"
PROXY_ID = "crawlhouse_proxy"


def with_connections(deployment: Deployment, definition: Definition) -> Deployment:
    """Fills in what the deployment's own settings lack, and masks every value in the task's log."""
    names = secret_names(definition.sites)
    secrets = {name: secret for name, secret in deployment.named_secrets().items() if name in names} if names else {}
    for name in names:
        if name not in secrets and (connection := _find(SECRET_PREFIX + name)):
            secrets[name] = _secret(connection)
    changes = {"secrets": json.dumps({name: secret.model_dump() for name, secret in secrets.items()})}
    if not deployment.proxy and (connection := _find(PROXY_ID)):
        changes["proxy"] = _proxy_url(connection)
    completed = Deployment.model_validate({**dict(deployment), **changes})

    hidden = {value for secret in secrets.values() for value in secret.hidden_values()}
    if proxy := completed.parsed_proxy():
        hidden |= {proxy.password, quote(proxy.password, safe=""), *proxy.headers().values()}
    for value in filter(None, hidden):
        mask_secret(value)
    return completed


def channel_url(deployment: Deployment, name: str) -> SecretStr | None:
    """The deployment's own, or else the password of a Connection. It is masked in the task's log."""
    url = deployment.channel_url(name)
    if url is None and (connection := _find(CHANNEL_PREFIX + name)):
        if not connection.password:
            raise UserError(f"The Connection {connection.conn_id} should have an Apprise URL as its password.")
        url = SecretStr(connection.password.strip())
    if url:
        mask_secret(url.get_secret_value())
    return url


def _find(conn_id: str) -> Connection | None:
    try:
        connection: Connection = Connection.get(conn_id)
    except AirflowNotFoundException:
        return None
    return connection


def _secret(connection: Connection) -> Secret:
    source = f"The Connection {connection.conn_id}"
    try:
        extra = json.loads(connection.extra or "{}")
    except ValueError:
        extra = None
    if not isinstance(extra, dict):
        raise UserError(f"{source} should have a JSON object as its extra, or none.")
    password = connection.password or ""
    login = {"user": connection.login, "password": password} if connection.login else {"bearer": password}
    return secret_from({**login, **extra, "origin": _origin(connection, "https")}, source)


def _proxy_url(connection: Connection) -> str:
    user, password = (quote(part or "", safe="") for part in (connection.login, connection.password))
    return _origin(connection, "http").replace("://", f"://{user}:{password}@", 1)


def _origin(connection: Connection, usual_scheme: str) -> str:
    """As Airflow's HTTP hook reads it: the host may hold the scheme, and one made from a URI has it as its type."""
    host = (connection.host or "").rstrip("/")
    if "://" not in host:
        by_type = connection.conn_type if connection.conn_type in ("http", "https") else usual_scheme
        host = f"{connection.schema or by_type}://{host}"
    return f"{host}:{connection.port}" if connection.port else host
