import pytest


@pytest.fixture(scope="session")
def airflow_home(tmp_path_factory):
    """Shared by the tests of the xdist group `airflow`, as setting a database up is the slow part of a start."""
    return tmp_path_factory.mktemp("airflow home")
