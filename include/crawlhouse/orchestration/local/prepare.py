"""Brings a home's database up to date, and gives its admin the password that the home holds.

It runs as a child process, because Airflow reads its settings once, on import. `airflow users create` would do,
but it takes the password on its command line, where every user of the machine can read it.
"""

from pathlib import Path

from airflow.configuration import AIRFLOW_HOME
from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder
from airflow.providers_manager import ProvidersManager
from airflow.utils.db import upgradedb

from crawlhouse.orchestration.local.home import ADMIN, Home


def prepare(home: Home) -> None:
    ProvidersManager().initialize_providers_configuration()
    upgradedb()
    with get_application_builder() as builder:
        users = builder.sm
        if admin := users.find_user(ADMIN):
            done = users.reset_password(admin.id, home.password)
        else:
            done = users.add_user(ADMIN, "Local", "Admin", "admin@localhost", users.find_role("Admin"), home.password)
        if not done:
            raise SystemExit(f"Could not set up the user {ADMIN}.")


if __name__ == "__main__":
    prepare(Home(Path(AIRFLOW_HOME)))
