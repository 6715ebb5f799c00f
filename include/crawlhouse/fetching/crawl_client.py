"""The client of one crawl: it adds each site's headers, cookies and secrets, and hides any that come back."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from difflib import get_close_matches

from requests.structures import CaseInsensitiveDict

from crawlhouse.credentials import Secret
from crawlhouse.definition import Definition
from crawlhouse.deployment import Deployment
from crawlhouse.errors import UserError
from crawlhouse.fetching.client import Client, Request, Response
from crawlhouse.fetching.dialer import Resolver, system_resolver
from crawlhouse.fetching.redaction import redacted, spellings
from crawlhouse.settings.sites import secret_names, settings_for
from crawlhouse.urls import host_of, origin_of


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
    """What it adds depends on each request's own URL, so nothing can follow a redirect to another origin."""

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
        self._spellings = {
            origin: spellings(value for secret in secrets for value in secret.hidden_values())
            for origin, secrets in self._secrets.items()
        }

    def get(self, request: Request) -> Response:
        response = super().get(self._dressed(request) if self._sites else request)
        return redacted(response, self._spellings.get(origin_of(request.url), ()), request.cookies)

    def _dressed(self, request: Request) -> Request:
        site = settings_for(host_of(request.url), self._sites)
        headers, cookies = CaseInsensitiveDict(site.headers), dict(site.cookies)
        for secret in self._secrets.get(origin_of(request.url), ()):
            headers.update(secret.all_headers())
            cookies.update(secret.cookies)
        if cookies:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        headers.update(request.headers)
        return replace(request, headers=headers)
