"""What opening the views sets up, and what that costs."""

import subprocess
import sys

import pytest

from crawlhouse.errors import UserError
from crawlhouse.lake.views import open_views
from crawlhouse.query.results import user_query
from harness import Rig


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("lake"), ["https://a.example/"], scope__max_pages=0)
    assert rig.batch() is None
    return rig.lake


@pytest.mark.parametrize(
    ("query", "has_state"),
    [
        ("SELECT count(*) FROM Pages JOIN main.links ON url = source", False),
        ("FROM chunks WHERE text = 'urls'", False),
        ('SELECT (SELECT url FROM "URLS") FROM (SELECT count(*) FROM pages)', True),
        ("WITH urls AS (FROM urls) SELECT url FROM urls", True),
        ("SELECT url FROM query_table('ur' || 'ls')", True),
        ("SELECT count(*) FROM information_schema.tables", True),
        ("SHOW TABLES", True),
        ("CREATE TABLE mine AS FROM urls; SELECT url FROM mine", True),
        ("FROM page_links()", True),
        ("WITH saved AS (COPY urls TO 'urls.csv') SELECT 1", True),
        ("SELECT url FROM pages UNION SELECT target FROM links", False),
    ],
)
def test_a_query_gets_the_views_that_it_needs(lake, query, has_state, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_views(lake) as every, open_views(lake, only_for=query) as some:
        assert some.db.sql(query).fetchall() == every.db.sql(query).fetchall()
        assert (("urls",) in some.db.sql("SHOW TABLES").fetchall()) == has_state


def test_a_query_that_is_not_unicode_is_the_users_error(lake):
    query = b"SELECT 'caf\xe9'".decode(errors="surrogateescape")  # as an argument in another encoding arrives
    with open_views(lake, only_for=query) as views, pytest.raises(UserError, match="UTF-8"), user_query(views, query):
        pass


def test_the_views_do_without_pandas(lake):
    """Arrow imports it, if it is installed, to convert Python's values. That would double a small query's time."""
    code = "import sys, crawlhouse\nwith crawlhouse.connect(sys.argv[1]): print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, lake.location], text=True) == "False\n"
