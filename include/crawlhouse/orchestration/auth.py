"""Airflow's usual auth manager, with one more rule: whoever may read a crawl gets the Crawls menu."""

from typing import Any

from airflow.api_fastapi.auth.managers.models.resource_details import AccessView
from airflow.providers.fab.auth_manager.fab_auth_manager import FabAuthManager
from airflow.providers.fab.www.security.permissions import ACTION_CAN_READ, RESOURCE_DAG, RESOURCE_DAG_PREFIX

from crawlhouse.orchestration.names import crawl_dag_id


class CrawlsFabAuthManager(FabAuthManager):
    """Airflow builds its navigation from the list of plugins, which only the roles Op and Admin may read.

    A rule covers the roles that are made later too, which a permission that is granted at start-up would not.
    Airflow syncs the DAGs' permissions only if the class's name has `FabAuthManager` in it.
    """

    def is_authorized_view(self, *, access_view: AccessView, user: Any, team_name: str | None = None) -> bool:
        if super().is_authorized_view(access_view=access_view, user=user, team_name=team_name):
            return True
        return access_view == AccessView.PLUGINS and any(
            resource == RESOURCE_DAG or resource.startswith(RESOURCE_DAG_PREFIX + crawl_dag_id(""))
            for action, resource in self._get_user_permissions(user)
            if action == ACTION_CAN_READ
        )
