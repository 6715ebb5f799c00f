"""Gathers what a page declares for machines: its <title>, its meta tags and the JSON-LD that describes the page."""

import html
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from turbohtml import Document

from crawlhouse.parsing.html.json_ld import Entity, as_list, read_json_ld
from crawlhouse.parsing.text.strings import one_line

MAX_TITLE = 500
_MAX_VALUES = 50
_LANGUAGE = re.compile(r"\s*([a-z]{2})(?![a-z])")
_NOT_LETTERS = re.compile(r"[\W_]+")
_POST_TYPE = re.compile(r"Article|Posting|Question|Report|Recipe|HowTo\b|Episode")
# Their dates and authors are those of a thing that the page shows or mentions.
_OTHER_TYPE = re.compile(r"Comment|Answer|Object|WebSite|Organization|Person|Product|Book|Movie|Event|Software|Review")
_MIN_IN_A_LISTING = 3
_MAX_OWN = 8


def key_of(text: str) -> str:
    """What two spellings of a name or a title have in common."""
    return _NOT_LETTERS.sub("", text.casefold())


class Declared:
    def __init__(self, tree: Document, url: str) -> None:
        element = tree.select_one("title:not(svg *)")
        self.title = one_line(element.text) if element else ""
        self.all_metas = _metas_of(tree)
        self.metas = {name: contents[0] for name, contents in self.all_metas.items()}
        stated = (tree.root and tree.root.attr("lang")) or self.metas.get("content-language", "")
        self.language = match[1] if (match := _LANGUAGE.match(stated.lower())) else None
        self.json_ld = read_json_ld(tree)
        self.entities = list(_entities_in(self.json_ld))
        self._by_id = {  # an entity without a name is itself only a reference
            entity["@id"]: entity for entity in self.entities if isinstance(entity.get("@id"), str) and "name" in entity
        }
        # The entities of the article, the recipe or the thread that this page is, and those of the page as such.
        self.posts = self._own([entity for entity in self.entities if _POST_TYPE.search(_type_of(entity))])
        self.pages = self._own([entity for entity in self.entities if _is_page(_type_of(entity))])
        self.is_article = bool(self.posts) or self.metas.get("og:type", "").lower() == "article"
        self.is_event = not self.posts and any(_type_of(entity).endswith("Event") for entity in self.entities)
        address = urlsplit(url)
        self.slug = address.path.rstrip("/").rpartition("/")[2][:MAX_TITLE]
        self._site_names = set(map(key_of, self._names_of_site(address.hostname or ""))) - {""}

    def texts(self, entity: Entity, name: str) -> list[str]:
        """A property's values as text. An entity among them, be it inline or an `@id`, gives its name."""
        texts = []
        for value in as_list(entity.get(name))[:_MAX_VALUES]:
            reference = value.get("@id") if isinstance(value, dict) and "name" not in value else value
            value = self._by_id.get(reference, value) if isinstance(reference, str) else value
            if isinstance(value, dict):
                value = value.get("name") or value.get("@value") or _full_name(value)
            texts += [text for text in as_list(value)[:_MAX_VALUES] if isinstance(text, str)]
        return [line for text in texts if (line := one_line(html.unescape(text[: 2 * MAX_TITLE]), MAX_TITLE))]

    def is_site_name(self, text: str) -> bool:
        return key_of(text) in self._site_names

    def _own(self, entities: list[Entity]) -> list[Entity]:
        """Those that the page's title names come first. Where many have headlines, the others are a listing's items."""
        entities = entities[:_MAX_VALUES]
        if len(entities) < 2:
            return entities
        title = key_of(self.title[:MAX_TITLE])
        headlines = [key_of("".join(self.texts(entity, "headline")[:1])) for entity in entities]
        named = [entity for entity, headline in zip(entities, headlines, strict=True) if headline and headline in title]
        is_listing = len(set(headlines) - {""}) >= (2 if named else _MIN_IN_A_LISTING)
        others = (entity for entity, headline in zip(entities, headlines, strict=True) if not (headline and is_listing))
        return [*named, *others][:_MAX_OWN]

    def _names_of_site(self, host: str) -> Iterator[str]:
        yield from (self.metas.get(name, "") for name in ("og:site_name", "application-name"))
        for entity in self.entities[:_MAX_VALUES]:
            if _type_of(entity) in ("WebSite", "Organization", "NewsMediaOrganization"):
                yield from self.texts(entity, "name")
        labels = host.removeprefix("www.").split(".")
        yield from (".".join(labels), ".".join(labels[-2:]), *labels[-2:-1], labels[0] if len(labels) < 3 else "")


def _metas_of(tree: Document) -> dict[str, list[str]]:
    metas: dict[str, list[str]] = {}
    for meta in tree.select("meta[content]"):
        name = meta.attr("property") or meta.attr("name") or meta.attr("http-equiv")
        # In the body, a property belongs to the item around it, which may be a comment.
        if not name and (name := meta.attr("itemprop")) and not meta.matches("head > *"):
            continue
        if name and (content := meta.attr("content")):
            metas.setdefault(name.strip().lower(), []).append(content)
    return metas


def _entities_in(blocks: list[Entity]) -> Iterator[Entity]:
    """The entities that the page describes, without those that are only mentioned, such as a list's items."""
    pending: list[object] = list(blocks)
    for value in pending:
        if isinstance(value, list):
            pending.extend(value)
        elif isinstance(value, dict):
            pending.append(value.get("@graph"))
            if "FAQPage" not in _type_of(value):  # whose questions are no posts
                pending.append(value.get("mainEntity"))
            yield value


def _type_of(entity: Entity) -> str:
    return " ".join(name for name in as_list(entity.get("@type")) if isinstance(name, str))


def _is_page(type_name: str) -> bool:
    return not _POST_TYPE.search(type_name) and ("Page" in type_name or not _OTHER_TYPE.search(type_name))


def _full_name(person: Entity) -> str:
    return " ".join(part for name in ("givenName", "familyName") if isinstance(part := person.get(name), str))
