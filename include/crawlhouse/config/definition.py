"""A crawl definition: every setting, with its default and its description."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator, model_validator

from crawlhouse.config.alerts import AlertRules
from crawlhouse.config.delta import DeltaSettings
from crawlhouse.config.extract import ExtractSettings
from crawlhouse.config.quality import QualitySettings
from crawlhouse.config.render import Render, RenderSettings
from crawlhouse.config.saved_text import check_encoding
from crawlhouse.config.sites import ParameterNames, SiteName, SiteSettings, settings_for
from crawlhouse.config.values import Count, Duration, Factor, Patterns, Schedule, Section, Size
from crawlhouse.urls import ParameterRules, normalize

RevisitPolicy = Literal["uniform", "proportional", "optimal"]


class RevisitSettings(Section):
    """When pages are fetched again."""

    policy: RevisitPolicy = Field(
        default="optimal",
        description="How visits are shared out: alike (`uniform`), by how often a page changes (`proportional`), "
        "or so as to keep the most pages fresh (`optimal`).",
    )
    schedule: Schedule | None = Field(
        default="@hourly", description="When due pages are queued. Null is only on request."
    )
    budget: Count | None = Field(
        default=None,
        ge=0,
        description="Revisits a day, sitemaps and feeds included. With null, a page is due once it may have changed.",
    )
    min_interval: Duration = Field(default=1800.0, description="No page is due sooner than this after its last visit.")
    max_interval: Duration = Field(
        default=90 * 86400.0, gt=0, description="A page that has gone this long without a visit goes before the others."
    )

    @model_validator(mode="after")
    def _intervals_are_in_order(self) -> RevisitSettings:
        if self.min_interval > self.max_interval:
            raise ValueError("`min_interval` should not be longer than `max_interval`")
        return self


StayOn = Literal["prefix", "host", "site", "any"]
Order = Literal["breadth", "depth", "backlinks", "opic", "pagerank", "topic"]

MAX_NAME_LENGTH = 100
# In a path such as `crawl=null`, DuckDB reads these as a missing value or a date.
RESERVED_NAMES = frozenset({"null", "epoch", "inf", "infinity"})
CREDENTIALS = re.compile(r"\s*(?:[a-z]+:[/\\]+[^/\\?#]*|[^/\\?#:@\s]*:[^/\\?#\s]*)@", re.IGNORECASE)


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]*", name):
        raise ValueError("should start with a letter, and hold only ASCII letters, digits, `_`, `-` and `.`")
    if ".." in name or name.endswith("."):
        raise ValueError("cannot hold `..` or end with `.`")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"should have at most {MAX_NAME_LENGTH} characters")
    if name.lower() in RESERVED_NAMES:
        raise ValueError("is a word that readers of the lake would take for a missing value or a date")
    return name


def _check_user_agent(user_agent: str) -> str:
    if not re.fullmatch(r"[A-Za-z][ -~]{0,499}", user_agent):
        raise ValueError("should start with a letter, and be one line of at most 500 printable ASCII characters")
    return user_agent.rstrip()


class ScopeSettings(Section):
    """Which URLs belong to the crawl. A URL is in scope if it is in any seed's scope."""

    stay_on: StayOn = Field(
        default="host",
        description="How far links may lead from a seed: its path's `prefix`, its `host` (with or without `www.`), "
        "its `site` (the registered domain), or `any` host.",
    )
    max_depth: Count | None = Field(default=None, ge=0, description="The most links from a seed. A redirect adds none.")
    max_pages: Count | None = Field(
        default=None,
        ge=0,
        description="The most distinct URLs fetched. robots.txt, sitemaps, feeds and revisits don't count.",
    )
    max_pages_per_host: Count | None = Field(
        default=None, ge=0, description="The most distinct URLs fetched from one host."
    )
    include: Patterns = Field(
        default=(),
        description="Regular expressions, searched in the whole URL. If there are any, a URL must match one.",
    )
    exclude: Patterns = Field(default=(), description="Regular expressions. A URL that matches one is left out.")
    keep_parameters: ParameterNames = Field(
        default=(),
        description="Query parameters to keep in URLs, although they [are dropped](fetching.md#urls) by default, "
        "such as `utm_zone`. `*` stands for any characters.",
    )
    drop_parameters: ParameterNames = Field(
        default=(), description="More query parameters to drop from URLs, such as `ref` or `sort_*`."
    )
    sitemaps: bool = Field(
        default=True, description="Whether sitemaps and feeds are looked for. One that is a seed is always read."
    )
    check_links: bool = Field(
        default=False,
        description="Whether a link that only `stay_on` holds back is "
        "[asked for once](report.md#checking-outside-links), to learn if it is broken.",
    )
    trap_after: Count | None = Field(
        default=25,
        ge=1,
        description="A URL pattern is cut off after this many pages in a row with new links and no new content. "
        "Null is never.",
    )


class PolitenessSettings(Section):
    """How the crawler treats each host."""

    delay: Duration = Field(
        default=1.0, description="The wait from the end of one response to the next request to that host."
    )
    delay_factor: Factor = Field(
        default=2.0, ge=0, description="The wait is at least this many times the last response's time, up to 60 s."
    )
    connections_per_site: Count = Field(
        default=4, ge=1, description="The most hosts of one site that are asked at once. A host gets one connection."
    )
    user_agent: Annotated[str, AfterValidator(_check_user_agent)] = Field(
        default="crawlhouse/0.1",
        description="The User-Agent header. Its first word is the name looked for in robots.txt.",
    )
    contact: Annotated[str, Field(pattern=r"^[!-'*-~]{3,200}$")] | None = Field(
        default=None,
        description="A URL or an e-mail address at which webmasters can reach you. It is added to the user agent.",
    )
    max_bandwidth: Size | None = Field(
        default=None, description="The most bytes a second, on average, for all shards together."
    )

    @property
    def agent_header(self) -> str:
        return f"{self.user_agent} (+{self.contact})" if self.contact else self.user_agent


class FetchSettings(Section):
    """The limits on requests."""

    timeout: Duration = Field(
        default=30.0, gt=0, description="The time for a whole request, however slowly it arrives."
    )
    max_bytes: Size = Field(default=20_000_000, description="The largest body that is read: bytes, or such as `10MB`.")
    connections: Count = Field(
        default=1024,
        ge=1,
        le=10_000,
        description="The most open requests in one shard. At most 256 are active. A request that has stalled for 2 s "
        "no longer counts as active, up to this total.",
    )
    assets: bool = Field(
        default=False, description="Whether each page's images, styles, scripts and fonts [are kept](assets.md) too."
    )
    max_assets: Count | None = Field(
        default=None, ge=0, description="The most assets that the crawl asks for. They never count as pages."
    )


class BatchSettings(Section):
    """How the work is split into batches and shards."""

    duration: Duration = Field(
        default=600.0, gt=0, description="A shard's fetching time: no request starts later, and those in flight finish."
    )
    shards: Count | None = Field(
        default=None, ge=1, le=1024, description="How many shards fetch at once. Null is one a core."
    )
    assignment: Literal["dynamic", "static"] = Field(
        default="dynamic",
        description="How sites go to shards: balanced by their expected work, or by a hash of their name.",
    )
    one_per_tick: bool = Field(
        default=False,
        description="Run one batch at each tick of the schedule. Otherwise batches follow while work remains.",
    )


class SelectionSettings(Section):
    """Which URLs are fetched first."""

    order: Order = Field(default="opic", description="The ordering. Ties go to the shallower URL, then to the earlier.")
    topic: str | list[str] | None = Field(
        default=None,
        description="What the `topic` order looks for: words, and the URLs of example pages. "
        "With any order, it gives documents their `relevance`.",
    )
    max_detours: Count | None = Field(
        default=3,
        ge=0,
        description="For the `topic` order: how many irrelevant pages in a row links are followed through.",
    )

    @property
    def examples(self) -> list[str]:
        return list(dict.fromkeys(url for part in self._topic_parts() if (url := normalize(part))))

    @property
    def words(self) -> list[str]:
        return [part for part in self._topic_parts() if not normalize(part)]

    @property
    def detour_limit(self) -> int | None:
        return self.max_detours if self.order == "topic" else None

    def _topic_parts(self) -> list[str]:
        return (self.topic if isinstance(self.topic, str) else " ".join(self.topic or ())).split()

    @model_validator(mode="after")
    def _topic_order_has_a_topic(self) -> SelectionSettings:
        if self.order == "topic" and not "".join(self.topic or "").strip():
            raise ValueError("`order: topic` needs a `topic` to look for")
        return self


class RetentionSettings(Section):
    """How long things are kept."""

    raw_bodies: Duration | None = Field(
        default=None, description="How long a WARC body is kept, unless it is a current version's. Null is for ever."
    )


class AirflowSettings(Section):
    """How the crawl's tasks run in Airflow."""

    fetch_pool: str | None = Field(default=None, min_length=1, max_length=256, description="The pool for fetch tasks.")
    extract_pool: str | None = Field(
        default=None, min_length=1, max_length=256, description="The pool for extract tasks."
    )
    retries: Count = Field(default=2, ge=0, le=100, description="How many times a failed task is tried again.")
    task_timeout: Duration = Field(
        default=6 * 3600.0,
        gt=0,
        description="The time after which a task fails. `fetch` gets twice `batch.duration` more.",
    )


class Definition(Section):
    """One crawl. Only `name` and `seeds` are required."""

    name: Annotated[str, AfterValidator(check_name)] = Field(
        description="The crawl's name in the lake and in Airflow: a letter, then letters, digits, `_`, `-` and `.`."
    )
    seeds: tuple[str, ...] | str = Field(
        description="A list of URLs, or a table: a path relative to this file, or `s3://`. Read again at each batch."
    )
    seeds_encoding: Annotated[str, AfterValidator(check_encoding)] | None = Field(
        default=None,
        description="The encoding of seed tables that are not Unicode, such as `windows-1250`. With null, it is "
        "guessed. It also applies to uploaded tables. A table in UTF-8, UTF-16 or UTF-32 is always read as such.",
    )
    schedule: Schedule | None = Field(
        default="@hourly",
        description="When Airflow runs the crawl: a cron line or a preset. With null, it runs on request, and when "
        "`revisit.schedule` has queued pages.",
    )
    scope: ScopeSettings = Field(default=ScopeSettings(), description="Which URLs belong to the crawl.")
    politeness: PolitenessSettings = Field(
        default=PolitenessSettings(), description="How the crawler treats each host."
    )
    fetch: FetchSettings = Field(default=FetchSettings(), description="The limits on requests.")
    batch: BatchSettings = Field(default=BatchSettings(), description="How the work is split into batches and shards.")
    selection: SelectionSettings = Field(default=SelectionSettings(), description="Which URLs are fetched first.")
    render: Render = Field(default=RenderSettings(), description="Which pages [a browser runs](rendering.md).")
    extract: ExtractSettings = Field(default=ExtractSettings(), description="How bodies become documents.")
    revisit: RevisitSettings = Field(default=RevisitSettings(), description="When pages are fetched again.")
    quality: QualitySettings = Field(QualitySettings(), description="What is checked before a batch is published.")
    sites: dict[SiteName, SiteSettings] = Field(
        default={}, description="Settings for single sites, each under its domain or host name."
    )
    alerts: AlertRules = Field(default=(), description="A list of rules that say who is told of changes and trouble.")
    delta: DeltaSettings = Field(default=DeltaSettings(), description="What is also kept as [Delta tables](delta.md).")
    retention: RetentionSettings = Field(default=RetentionSettings(), description="How long things are kept.")
    airflow: AirflowSettings = Field(default=AirflowSettings(), description="How the crawl's tasks run in Airflow.")

    @model_validator(mode="after")
    def _examples_have_text(self) -> Definition:
        if self.selection.examples and not self.extract.text:
            raise ValueError("example pages in `selection.topic` need `extract.text`")
        return self

    @model_validator(mode="after")
    def _expectations_fit_the_records(self) -> Definition:
        for expectation in self.quality.expectations:
            expectation.require_field(self.extract.records)
        return self

    @model_validator(mode="after")
    def _delta_tables_fit_the_records(self) -> Definition:
        self.delta.require_rules(self.extract.records)
        return self

    @property
    def parameter_rules(self) -> ParameterRules:
        named = sorted(self.sites.items(), key=lambda item: -len(item[0]))
        sites = tuple(
            (name, ParameterRules(site.keep_parameters, site.drop_parameters))
            for name, site in named
            if site.keep_parameters or site.drop_parameters
        )
        site_routes = tuple((name, self.render_for(name).when != "never") for name, _ in named if self.renders)
        keep, drop = self.scope.keep_parameters, self.scope.drop_parameters
        return ParameterRules(keep, drop, sites, site_routes, routes=self.render.when != "never")

    @property
    def renders(self) -> bool:
        """Whether a browser may be needed for any page."""
        return (
            any(each.render.when in ("auto", "always") for each in self.sites.values()) or self.render.when != "never"
        )

    def render_for(self, host: str) -> RenderSettings:
        site = settings_for(host, self.sites).render
        if site.when is None and site.allow_post is None:
            return self.render
        return self.render.model_copy(update=site.model_dump(exclude_none=True))

    def frozen(self) -> dict[str, object]:
        """The definition as the commit log stores it. A list of seeds is left out, as seeds have their own table."""
        return self.model_dump(mode="json") | {"seeds": self.seeds if isinstance(self.seeds, str) else "(listed)"}

    @field_validator("seeds", mode="before")
    @classmethod
    def _urls_or_table(cls, seeds: object) -> object:
        if isinstance(seeds, str) and seeds.strip():
            if not seeds.lstrip().lower().startswith(("http://", "https://")):
                return seeds
            seeds = seeds.split()
        if not isinstance(seeds, list | tuple) or not seeds:
            raise ValueError("should be a list of URLs, or the path of a seed table")
        for number, seed in enumerate(seeds, start=1):
            if not isinstance(seed, str):
                raise ValueError(f"item {number} should be a URL; for settings on each seed, use a seed table")
            # The definition is copied into the lake with each batch, so it must not hold a password.
            if CREDENTIALS.match(seed):
                raise ValueError(f"item {number} holds a user name or password, which a seed cannot")
        return tuple(seeds)
