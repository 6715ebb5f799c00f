import json

import pytest

from crawlhouse.errors import CrawlhouseError
from crawlhouse.orchestration.local.rest import RestApi
from loopback import Response

LOCKED = Response(
    json.dumps({"detail": {"reason": "Database error", "statement": "hidden"}}), 500, {"Connection": "close"}
)


def test_a_request_that_met_a_locked_database_is_sent_again(serve):
    answers = iter([LOCKED, Response('{"name": "fetch"}')])
    server = serve({"/api/v2/pools/fetch": lambda *_: next(answers)})
    assert RestApi(server.url("")).call("GET", "/pools/fetch") == {"name": "fetch"}


@pytest.mark.parametrize(("answer", "requests"), [(LOCKED, 3), (Response("Internal Server Error", 500), 1)])
def test_an_error_that_lasts_or_has_another_cause_is_raised(serve, answer, requests):
    server = serve({"/api/v2/pools": answer})
    with pytest.raises(CrawlhouseError, match="GET /api/v2/pools with 500"):
        RestApi(server.url("")).call("GET", "/pools")
    assert len(server.log) == requests
