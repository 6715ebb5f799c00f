import pytest


@pytest.fixture(scope="session")
def airflow_home(tmp_path_factory):
    """For the tests that start an Airflow themselves, as setting a database up is the slow part of a start."""
    return tmp_path_factory.mktemp("airflow home")
