"""Turns rendering on for a host whose pages are empty without their scripts."""

from __future__ import annotations

from contextlib import suppress

from crawlhouse.config.loading import override
from crawlhouse.config.sites import settings_for, site_name
from crawlhouse.config.yaml_editing import with_setting
from crawlhouse.config.yaml_outline import YamlOutline
from crawlhouse.errors import UserError
from crawlhouse.operations.definition_file import DefinitionFile
from crawlhouse.web.browser.launch import require_browser


def why_not_rendering(file: DefinitionFile) -> str | None:
    """What keeps rendering from being turned on here. Without a browser, it would make every run fail."""
    try:
        require_browser(file.deployment)
    except UserError as error:
        return file.read_only or str(error)
    return file.read_only


def turn_rendering_on(file: DefinitionFile, host: str) -> str:
    """Gives the key in `sites` that was set. An entry of a parent domain is used, as a new one would hide it."""
    if reason := why_not_rendering(file):
        raise UserError(reason)
    before = file.check(file.text)
    applied = settings_for(host, before.sites)
    site = next((name for name, settings in before.sites.items() if settings is applied), host)
    render = applied.render.model_dump() | {"when": "auto"}
    wanted = override(before, {f"sites.{site}.render": render})
    keys = YamlOutline(file.text).lines
    written = next((str(key[1]) for key in keys if key[:-1] == ("sites",) and site_name(str(key[1])) == site), site)
    path = ("sites", written, "render")
    text = with_setting(file.text, (*path, "when") if any(key[:-1] == path for key in keys) else path, "auto")
    edited = None
    with suppress(UserError):
        edited = file.check(text)
    if edited is None or edited.model_dump() != wanted.model_dump():
        raise UserError(f"The definition cannot be changed safely here. In it, give sites.{site} `render: auto`.")
    file.save(text, file.version)
    return site
