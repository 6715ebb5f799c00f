"""A redirect chain's cookies. Stricter than in a browser: each returns only to the origin that set it."""

from __future__ import annotations

from requests import PreparedRequest
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar, get_cookie_header
from urllib3 import HTTPResponse

_SET_BY = "set by"


def add_cookies(jar: RequestsCookieJar, origin: str, request: PreparedRequest) -> None:
    """Joins the jar's cookies to those that the request has. Of two with one name, the server's own is the newer."""
    given = str(request.headers.pop("Cookie", "")).split("; ")  # a jar adds nothing to an existing header
    remembered = (get_cookie_header(_set_by(origin, jar), request) or "").split("; ")
    names = {pair.partition("=")[0] for pair in remembered}
    pairs = [*(pair for pair in given if pair.partition("=")[0] not in names), *remembered]
    if header := "; ".join(filter(None, pairs)):
        request.headers["Cookie"] = header


def remember_cookies(jar: RequestsCookieJar, origin: str, request: PreparedRequest, response: HTTPResponse) -> None:
    own = _set_by(origin, jar)
    for cookie in own:
        jar.clear(cookie.domain, cookie.path, cookie.name)
    extract_cookies_to_jar(own, request, response)
    for cookie in own:
        cookie.set_nonstandard_attr(_SET_BY, origin)
        jar.set_cookie(cookie)


def _set_by(origin: str, jar: RequestsCookieJar) -> RequestsCookieJar:
    own = RequestsCookieJar()
    for cookie in jar:
        if cookie.get_nonstandard_attr(_SET_BY) == origin:
            own.set_cookie(cookie)
    return own
