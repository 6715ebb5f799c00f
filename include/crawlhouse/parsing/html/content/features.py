"""Describes each block by numbers that hold for any language. A change here needs a newly trained model."""

import numpy as np

from crawlhouse.parsing.html.content.arrays import Array, numbered, shifted, sum_alike, window_sums
from crawlhouse.parsing.html.content.characters import CAPITAL, COMMA, CURRENCY, DIGIT, QUESTION, SEPARATOR, STOP
from crawlhouse.parsing.html.content.names import GROUPS
from crawlhouse.parsing.html.content.outline import Outline

_HOLDERS = {tag: n for n, tag in enumerate(("<h1>", "<h2>", "<h3>", "<p>", "<li>", "<dd>", "<td>", "<div>"), 1)}
_OPENERS = {"<a>": 1, "<span>": 2, "<strong>": 3, "<b>": 3, "<em>": 4, "<i>": 4, "<small>": 5}
_PAGE_GROUPS = [GROUPS.index(name) for name in ("article", "comments", "post", "product", "card", "reviews")]
_GROUP_BITS = 1 << np.arange(len(GROUPS))
_FAR = 1000


def layout_features(outline: Outline) -> Array:
    """A row for each feature, and a column for each block."""
    repeats, tags = numbered(outline.words), [name.words[0] for name in outline.names]
    holder_tag = outline.by_box([_HOLDERS.get(tag, 0) for tag in tags])[outline.holder]
    opener_tag = outline.by_box([_OPENERS.get(tag, 0) for tag in tags])[outline.opener]
    groups = _of_named_boxes(outline)
    rows = [
        *(holder_tag == number for number in _HOLDERS.values()),
        opener_tag,
        *_of_text(outline, repeats),
        *_of_neighbours(outline),
        *_of_surroundings(outline, repeats),
        *_of_peers(outline),
        *_of_place(outline, holder_tag == _HOLDERS["<h1>"]),
    ]
    of_page = np.array(_of_page(outline, groups))[:, None].repeat(len(repeats), axis=1)
    return np.vstack([np.array(rows, np.float32), groups.T, of_page], dtype=np.float32)


def _of_text(outline: Outline, repeats: Array) -> list[Array]:
    counts = outline.characters.counts
    was_said_before = repeats <= shifted(np.maximum.accumulate(repeats), -1)
    return [
        *(outline.length, outline.link_share, outline.kind, outline.characters.last),
        *(counts[:, STOP] + counts[:, QUESTION], sum_alike(repeats), was_said_before),
        *(counts[:, kind] / outline.length for kind in (COMMA, DIGIT, CAPITAL, CURRENCY, SEPARATOR)),
    ]


def _of_neighbours(outline: Outline) -> list[Array]:
    length, link_share = outline.length, outline.link_share
    rows = [shifted(values, step) for values in (length, link_share, outline.kind) for step in (-2, -1, 1, 2)]
    for reach in (3, 10):
        prose, linked, whole = (window_sums(values, reach) for values in (outline.prose, length * link_share, length))
        rows += [prose / whole, linked / whole]
    return [*rows, link_share[outline.last_heading], outline.positions - outline.last_heading]


def _of_surroundings(outline: Outline, repeats: Array) -> list[Array]:
    """What ever larger boxes around the block are made of."""
    amounts = [outline.length, outline.length * outline.link_share, outline.prose, outline.is_heading]
    amounts += [outline.is_heading * outline.link_share, outline.characters.counts[:, CURRENCY] > 0]
    amounts += [outline.length * (sum_alike(repeats) > 1)]
    length, linked, prose, headings, teasers, prices, repeated = outline.totals(np.array(amounts).T).T
    blocks = outline.end - outline.start
    shares = [length / length[0], prose / (prose[0] + 1), linked / length, prose / length, repeated / length]
    of_box = np.array(
        [*shares, blocks, headings / blocks, prices / blocks, teasers / (headings + 0.1), outline.box_peers]
    )
    return [row for boxes in outline.surroundings for row in of_box.take(boxes, axis=1)]


def _of_peers(outline: Outline) -> list[Array]:
    """The blocks that look like this one, and those that have the same parent."""
    look = outline.look[outline.holder]
    count, length = sum_alike(look), sum_alike(look, outline.length)
    linked = sum_alike(look, outline.length * outline.link_share)
    beside = sum_alike(outline.parent[outline.holder], outline.prose)
    of_siblings = beside / (outline.prose.sum() + 1), beside / (beside.max() + 1)
    return [count, length / outline.length.sum(), length / count, linked / length, *of_siblings]


def _of_place(outline: Outline, is_h1: Array) -> list[Array]:
    """Where the block stands in the page, and in relation to the title, the first prose and the most prose."""
    positions, size = outline.positions, len(outline.words)
    title, description = outline.claims.title.lower(), outline.claims.description.lower()[:40]
    is_title = np.array([len(title) / 3 < len(text) <= len(title) and text.lower() in title for text in outline.words])
    is_described = np.array(
        [len(text) >= len(description) > 20 and description in text[:200].lower() for text in outline.words]
    )
    box_length, box_prose = outline.box_length, outline.totals(outline.prose)
    before = np.cumsum(outline.length) - outline.length
    prose_before = (np.cumsum(outline.prose) - outline.prose) / (box_prose[0] + 1)
    last_prose = np.maximum.accumulate(np.where(outline.prose > 0, positions, -_FAR))
    next_prose = np.minimum.accumulate(np.where(outline.prose > 0, positions, size + _FAR)[::-1])[::-1]
    headings = np.cumsum(outline.is_heading)

    top = int(np.argmax(2 * is_h1 + 0.9 * is_title * (1 + outline.is_heading)))
    lead = min(int(next_prose[min(top + 1, size - 1)]), size - 1)
    nearness = np.where(positions >= top, 1 - prose_before + prose_before[top], 0.3)
    trunk = int(np.argmax(sum_alike(outline.parent[outline.holder], outline.prose) * nearness + outline.prose / _FAR))

    rows = [is_title, is_described, positions / size, size - positions, before / box_length[0], prose_before]
    rows += [positions - last_prose, next_prose - positions]
    rows += [before - before[top], prose_before - prose_before[top], headings - headings[top]]
    for landmark in (top, lead, trunk):  # how large the smallest box is that holds both the block and the landmark
        both = np.where(outline.holds(landmark), np.array([box_length, box_prose]), np.inf).T
        length, prose = outline.lowest_around(both)[outline.holder].T
        own = box_length[outline.parent[outline.holder[landmark]]]
        rows += [positions - landmark, length / box_length[0], length / own, prose / (box_prose[0] + 1)]
    is_article = outline.is_named("article")
    for articles in (is_article & outline.holds(top), is_article & ~outline.holds(top)):
        rows += [outline.lowest_around(~articles)[outline.holder], np.full(size, articles.sum())]
    return rows


def _of_named_boxes(outline: Outline) -> Array:
    """For each group of names, the share of the page in the block's nearest box of that name, or 2 if it has none."""
    length = outline.box_length.astype(np.float32)
    is_named = outline.by_box(np.array([name.groups for name in outline.names])[:, None] & _GROUP_BITS > 0)
    return outline.lowest_around(np.where(is_named, length[:, None] / length[0], np.float32(2))).take(outline.opener, 0)


def _of_page(outline: Outline, groups: Array) -> list[float]:
    length, prose, size = outline.length.sum(), outline.prose.sum() + 1, len(outline.words)
    claims = outline.claims
    most_prose = np.bincount(outline.parent[outline.holder], outline.prose).max()
    prices = (outline.characters.counts[:, CURRENCY] > 0).sum()
    return [
        *(claims.is_article, claims.is_thread, claims.is_product, claims.is_listing),
        *(length, size, prose / length, (outline.length * outline.link_share).sum() / length, prices / size),
        *((outline.is_heading * outline.link_share).sum() / size, most_prose / prose, outline.prose.max() / prose),
        *(outline.prose[:, None] * (groups[:, _PAGE_GROUPS] < 0.9)).sum(axis=0) / prose,
    ]
