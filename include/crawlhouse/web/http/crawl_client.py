"""A crawl's HTTP client. It adds each site's headers, cookies and secrets, and redacts secrets from responses."""

from __future__ import annotations

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from urllib.parse import quote, quote_plus, unquote

from requests.cookies import RequestsCookieJar
from requests.structures import CaseInsensitiveDict

from crawlhouse.config.credentials import Secret
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.sites import secret_names, settings_for
from crawlhouse.errors import UserError
from crawlhouse.urls import ALL_PARAMETERS, host_of, normalize, origin_of
from crawlhouse.web.http.client import Client, Request, Response
from crawlhouse.web.http.dialer import Resolver, system_resolver
from crawlhouse.web.http.outcome import Outcome


def client_for(definition: Definition, deployment: Deployment, resolver: Resolver = system_resolver) -> Client:
    return _CrawlClient(definition, deployment, resolver)


def require_secrets(definition: Definition, deployment: Deployment) -> list[Secret]:
    """The secrets that the definition names. Raises UserError for one that is missing, or is for another site."""
    names = secret_names(definition.sites)
    provided = deployment.named_secrets() if names else {}
    for site, settings in definition.sites.items():
        for name in settings.secrets:
            if name not in provided:
                hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, provided, 1))
                raise UserError(
                    f"sites.{site} names the secret {name}, which the deployment does not have. Add it to "
                    f"CRAWLHOUSE_SECRETS or, in Airflow, as the Connection crawlhouse_secret_{name}.{hint}"
                )
            origin = provided[name].origin
            if not f".{host_of(origin + '/')}".endswith(f".{site}"):
                raise UserError(f"sites.{site} names the secret {name}, which is bound to another site: {origin}.")
    return [provided[name] for name in names]


class _CrawlClient(Client):
    """Headers and cookies are chosen by each request's own URL, so a redirect cannot carry them to another origin."""

    def __init__(self, definition: Definition, deployment: Deployment, resolver: Resolver) -> None:
        super().__init__(
            user_agent=definition.politeness.agent_header,
            timeout=definition.fetch.timeout,
            networks=deployment.networks(),
            resolver=resolver,
            ca_bundle=deployment.ca_bundle,
            proxy=deployment.parsed_proxy(),
        )
        self._sites = definition.sites
        self._secrets: dict[str, list[Secret]] = defaultdict(list)
        for secret in require_secrets(definition, deployment):
            self._secrets[secret.origin].append(secret)
        self._secret_forms = {
            origin: escaped_forms(value for secret in secrets for value in secret.hidden_values())
            for origin, secrets in self._secrets.items()
        }

    def get(self, request: Request) -> Response:
        has_settings = self._sites and not request.is_anonymous
        response = super().get(self._with_site_settings(request) if has_settings else request)
        return redacted(response, self._secret_forms.get(origin_of(request.url), ()), request.cookies)

    def _with_site_settings(self, request: Request) -> Request:
        site = settings_for(host_of(request.url), self._sites)
        headers, cookies = CaseInsensitiveDict(site.headers), dict(site.cookies)
        for secret in self._secrets.get(origin_of(request.url), ()):
            headers.update(secret.all_headers())
            cookies.update(secret.cookies)
        if cookies:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        headers.update(request.headers)
        return replace(request, headers=headers)


MIN_SECRET_LENGTH = 8  # a shorter value would also match ordinary text
MAX_COOKIES = 50

_SETTING_COOKIES = ("set-cookie", "set-cookie2")
_COOKIE_VALUE = re.compile(r'(?:^|,) *+[^=;, ]++ *+= *+"?([^;,"]*+)')
# A language, a date or a path to return to is not a session id, and redacting it would damage ordinary text.
_SESSION_LIKE = re.compile(r"(?!/|%2F|https?[:%])(?:(?=.*\d)(?=.*[a-z]).{12,512}|.{20,512})", re.IGNORECASE)
_PARAMETER = re.compile(r"(?<=[?&;])[^?&;/]+")


def escaped_forms(values: Iterable[str]) -> tuple[str, ...]:
    """Each value that is long enough, as it is and as a URL, HTML and JSON write it. The longest come first."""
    found = set()
    for value in values:
        if len(value) >= MIN_SECRET_LENGTH:
            in_html, in_json = html.escape(value), json.dumps(value)[1:-1]
            found |= {value, quote(value), quote(value, safe=""), quote_plus(value), html.escape(value, quote=False)}
            found |= {in_html, in_html.replace("&#x27;", "&#39;"), in_json, in_json.replace("/", r"\/")}
    return tuple(sorted(found, key=lambda text: (-len(text), text)))


def redacted(response: Response, secrets: Sequence[str], jar: RequestsCookieJar | None) -> Response:
    """`secrets` are the escaped forms of the secrets sent to the origin. Without any, the body is not searched."""
    if not (secrets or jar or any(name in response.headers for name in _SETTING_COOKIES)):
        return response
    sessions = _sessions(response, jar)
    hidden = (*secrets, *sessions)
    outcome, error, target, body = response.outcome, response.error, response.redirect_to, response.body
    # An error quotes only the start of what it could not read, which may end within a value.
    if error and any(
        value[:MIN_SECRET_LENGTH] in error and value[:MIN_SECRET_LENGTH] not in response.url for value in hidden
    ):
        error = "the server's answer is not shown, as it repeats a secret or a cookie"
    if target and _holds(target, secrets):
        outcome, error, target = Outcome.bad_redirect, "the redirect's target holds a secret", None
    elif target and _holds(target, sessions):
        target = _PARAMETER.sub(lambda found: "" if _holds(found[0], sessions) else found[0], target)
        target = normalize(target, parameters=ALL_PARAMETERS)
    if secrets:
        for value in map(str.encode, hidden):
            body = body.replace(value, b"*" * len(value))  # of the same length, for formats that hold offsets
    kept = {name: value for name, value in response.headers.items() if name.lower() not in _SETTING_COOKIES}
    return replace(
        response,
        outcome=outcome,
        error=error,
        redirect_to=target,
        body=body,
        content_type=response.content_type and _masked(response.content_type, [value.lower() for value in hidden]),
        headers=CaseInsensitiveDict({_masked(name, hidden): _masked(value, hidden) for name, value in kept.items()}),
    )


def _sessions(response: Response, jar: RequestsCookieJar | None) -> tuple[str, ...]:
    values = [value for name in _SETTING_COOKIES for value in _COOKIE_VALUE.findall(response.headers.get(name, ""))]
    values += [(cookie.value or "").strip('"') for cookie in jar or ()]
    return escaped_forms([value for value in dict.fromkeys(values) if _SESSION_LIKE.fullmatch(value)][:MAX_COOKIES])


def _holds(url: str, values: Sequence[str]) -> bool:
    plain = unquote(url)
    return any(value in url or value in plain for value in values)


def _masked(text: str, values: Sequence[str]) -> str:
    if len(text) >= MIN_SECRET_LENGTH:
        for value in values:
            text = text.replace(value, "*" * len(value))
    return text
