"""What `forms.js` asks before it sends a form. A refusal then leaves the form as it is, with all that was typed."""

from __future__ import annotations

from fastapi import APIRouter

from crawlhouse.console.screens import CrawlScreen, Screen
from crawlhouse.console.security import form_token, require_creator, require_editor

router = APIRouter()


@router.get("/token")
def to_create(screen: Screen) -> dict[str, str]:
    require_creator(screen.user)
    return {"token": form_token(screen.request, screen.user)}


@router.get("/crawls/{crawl}/token")
def for_crawl(screen: CrawlScreen, method: str = "get") -> dict[str, str]:
    if method == "post":
        require_editor(screen.user, screen.name)
    return {"token": form_token(screen.request, screen.user)}
