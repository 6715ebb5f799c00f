import pytest


@pytest.fixture
def console(tmp_path):
    """A `console_rig.Console` on the lake `tmp_path / "lake"`, with an admin logged in."""
    from console_rig import Console

    (tmp_path / "crawls").mkdir()
    return Console(tmp_path / "lake", tmp_path / "crawls")
