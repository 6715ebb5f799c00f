import pytest

from console_rig import VIEWER, Person, every_route
from crawlhouse.console.security import MAX_FORM_BYTES, form_token

ROUTES = list(every_route("docs"))
WRITES = [path for method, path in ROUTES if method == "POST"]


@pytest.fixture(autouse=True)
def _nothing_is_written(console, tmp_path):
    for name in ("docs", "other"):
        (console.folder / f"{name}.yaml").write_text(f"name: {name}\nseeds: [http://a.test/]\n")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    yield
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
    assert console.airflow.runs == console.airflow.events == []


def statuses(console, routes):
    return {(console.get if method == "GET" else console.post)(path).status_code for method, path in routes}


def test_every_route_needs_a_login(console):
    assert len(WRITES) > 5
    assert statuses(console.log_in(None), ROUTES) == {401}


def test_a_viewer_can_change_nothing_and_is_offered_nothing(console):
    console.log_in(VIEWER)
    assert {console.post(path).status_code for path in WRITES} == {403}
    assert console.get("/new").status_code == 403
    for tab in ("", "/seeds", "/hosts", "/batches", "/report"):
        page = console.get(f"/crawls/docs{tab}")
        assert (page.status_code, 'method="post"' in page.text) == (200, False)


def test_rights_on_one_crawl_give_none_on_another(console):
    console.log_in(Person("olga", reads="other", changes="other"))
    assert statuses(console, [route for route in ROUTES if route[1] != "/"]) == {403}
    listed = console.get("/").text
    assert ("/crawls/other" in listed, "/crawls/docs" in listed) == (True, False)


def test_a_write_needs_the_users_own_token_and_the_consoles_own_page(console):
    tokens = ["", "é", form_token(console, VIEWER), form_token(console, console.airflow.person, days_ago=2)]
    assert {console.post(path, token=token).status_code for path in WRITES for token in tokens} == {403}
    assert {console.post(path, headers={"Sec-Fetch-Site": "same-site"}).status_code for path in WRITES} == {403}


def test_starting_needs_the_right_to_trigger(console):
    assert console.log_in(Person("tom", triggers=False)).post("/crawls/docs/control/start").status_code == 403


def test_an_upload_past_the_limit_is_refused(console):
    answer = console.post("/crawls/docs/seeds", files={"table": ("big.csv", b"x" * (MAX_FORM_BYTES + 1))})
    assert (answer.status_code, "20 MB" in answer.text) == (413, True)


def test_a_link_cannot_put_a_message_on_a_page(console):
    page = console.get("/crawls/docs/report", said="Call this number", by="0")
    assert "Call this" not in page.text
    assert "default-src 'none'" in page.headers["content-security-policy"]


@pytest.mark.parametrize("name", ["missing", "%2e%2e", "docs.yaml"])
def test_an_unknown_crawl_is_not_found(console, name):
    assert console.post(f"/crawls/{name}/control/pause").status_code == 404
