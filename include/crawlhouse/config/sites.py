"""The `sites` section of a crawl definition, and the lookup of the settings that apply to a host."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, Field

from crawlhouse.config.credentials import SECRET_NAME
from crawlhouse.config.header_fields import CookieName, CookieValue, HeaderName, HeaderValue
from crawlhouse.config.render import SiteRender, SiteRenderSettings
from crawlhouse.config.values import OneOrMany, Section
from crawlhouse.urls import host_of, normalize

_HOST = re.compile(r"[\w-]+(\.[\w-]+)*|\[[0-9a-f:]+\]", re.ASCII)
_CREDENTIAL = re.compile(
    r"authorization|authentication|(api|access|subscription|functions|private|app)[-_]?key|token|secret|passw(or)?d"
    r"|credential|(^|[-_])(auth|jwt|session([-_]?id)?)($|[-_])",
    re.IGNORECASE,
)


def site_name(given: str) -> str:
    """The host as URLs in the normal form have it."""
    name = given.strip()
    bare = name.lstrip("*.")
    url = normalize(bare if "://" in bare else f"http://{bare}")
    if url is None or not _HOST.fullmatch(host := host_of(url)):
        raise ValueError("should be a domain or host name, such as example.com")
    if bare != name:
        raise ValueError(f"should be just {host}, which covers its subdomains too")
    if re.search(r"[/\\:@?#]", re.sub(r"^\[.*\]", "", name)):
        raise ValueError(f"should be just the host, {host}, with no scheme, port or path")
    return host


def _no_credential(header: str) -> str:
    if _CREDENTIAL.search(header):
        raise ValueError("looks like a credential, and the definition is copied into the lake: use a secret")
    return header


def _secret_name(name: str) -> str:
    if not SECRET_NAME.fullmatch(name):
        raise ValueError("should be the name of one of the deployment's secrets: letters, digits, _ and -")
    return name


def _parameter_name(name: str) -> str:
    if not re.fullmatch(r"[^\s?&=#,;]+", name):
        raise ValueError("should be one query parameter's name alone, such as ref or utm_*")
    return name


def check_selector(selector: str) -> str:
    import turbohtml

    turbohtml.parse("").select(selector)  # its ValueError says where the fault is
    return selector


SiteName = Annotated[str, AfterValidator(site_name)]
Selector = Annotated[str, AfterValidator(check_selector)]
Selectors = Annotated[tuple[Selector, ...], OneOrMany]
ParameterNames = Annotated[tuple[Annotated[str, AfterValidator(_parameter_name)], ...], OneOrMany]
_PublicHeaderName = Annotated[HeaderName, AfterValidator(_no_credential)]
_SecretName = Annotated[str, AfterValidator(_secret_name)]


class SiteSettings(Section):
    """For one domain and its subdomains."""

    headers: dict[_PublicHeaderName, HeaderValue] = Field(
        {}, description="Headers for every request. They are no place for secrets."
    )
    cookies: dict[CookieName, CookieValue] = Field(
        {}, description="Cookies for every request, such as a choice of language."
    )
    secrets: Annotated[tuple[_SecretName, ...], OneOrMany] = Field(
        (), description="Names of the deployment's secrets to send. Each goes only to the origin that it is bound to."
    )
    keep_parameters: ParameterNames = Field((), description="As `scope.keep_parameters`, which these overrule.")
    drop_parameters: ParameterNames = Field((), description="As `scope.drop_parameters`, which these overrule.")
    keep: Selectors = Field((), description="CSS selectors for the main content, in place of the extractor's guess.")
    drop: Selectors = Field((), description="CSS selectors for what is never part of the text.")
    render: SiteRender = Field(SiteRenderSettings(), description="Which of its pages a browser runs.")


_NONE = SiteSettings.model_validate({})


def settings_for(host: str, sites: Mapping[str, SiteSettings]) -> SiteSettings:
    """The settings of the host itself, or else of its nearest parent domain that has any."""
    while sites and host:
        if host in sites:
            return sites[host]
        host = host.partition(".")[2]
    return _NONE


def secret_names(sites: Mapping[str, SiteSettings]) -> list[str]:
    return list(dict.fromkeys(name for settings in sites.values() for name in settings.secrets))
