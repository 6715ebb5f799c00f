"""A site lives through a random history while the crawl is revisited, extracted again, purged and maintained."""

import random

import pytest

import crawlhouse
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.maintain import maintain
from crawlhouse.stages.revisit import revisit
from harness import Rig
from loopback import Response, article, moved
from traces import traces

DAY = 86400
NAMES = [f"/page{n}" for n in range(10)]
BAD_DAYS = {
    "block": lambda request: Response("No", 403),
    "challenge": lambda request: Response(article("one moment"), 202, {"x-amzn-waf-action": "challenge"}),
    "outage": lambda request: Response("Down", 503),
    "login": lambda request: (
        Response("", 401) if "/login" in request.path else moved(f"/login?next={request.path}", 302)
    ),
    "notice": lambda request: "<title>Wait</title><p>Your browser is being checked.</p>",
}


class Site:
    """Each name is a page at one of two paths, with or without a last slash, or else is missing in some way."""

    def __init__(self, serve, chance):
        self.server, self.chance = serve({}), chance
        self.pages, self.others, self.edits = {"/": ("home", "Home")}, {}, 0
        for name in NAMES:
            self.publish(name)

    def publish(self, path):
        self.edits += 1
        self.pages[path] = f"{secret_of(path)} edit{self.edits}", f"Title {self.edits}"

    def change(self):
        name, event = self.chance.choice(NAMES), self.chance.choice(["edit", "retitle", "remove", "remove", "move"])
        here, there = (name + "/", name) if name + "/" in self.pages else (name, name + "/")
        if here not in self.pages or event == "edit":  # one that was missing returns
            self.publish(here)
        elif event == "retitle":
            self.pages[here] = self.pages[here][0], self.pages[here][1] + ", corrected"
        elif event == "remove":
            del self.pages[here]
            self.others[here] = self.chance.choice([Response("", 404), Response("", 410), moved(f"/oops{name}", 302)])
        else:
            del self.pages[here]
            self.publish(there)
            self.others[here] = moved(there, self.chance.choice([301, 302]))

    def serve(self, bad_day=None):
        links = {"/": [path for path in (*NAMES, *self.pages) if path != "/"]}
        pages = {
            path: article(topic, links.get(path, ())).replace(f"On {topic}", title)
            for path, (topic, title) in self.pages.items()
        }
        self.server.routes = {...: bad_day, "/robots.txt": bad_day} if bad_day else self.others | pages


def secret_of(path):
    return f"secret{path.replace('/', 'x')}y"


def replayed(rig):
    pages = {}
    for batch in crawlhouse.read_changes(rig.lake.location, "test"):
        for event in batch.changes():
            if event.document:
                pages[event.url] = event.document.title, event.document.text
            else:
                pages.pop(event.url, None)
    return pages


@pytest.mark.usefixtures("no_brief_backoff")
@pytest.mark.parametrize("seed", range(2))
def test_after_a_few_calm_visits_the_lake_equals_the_site(serve, tmp_path, wait, seed):
    chance, purged = random.Random(seed), []
    site = Site(serve, chance)
    site.serve()
    settings = {"scope__sitemaps": False, "revisit__max_interval": "1d", "retention__raw_bodies": "1d"}
    rig = Rig(tmp_path, [site.server.url()], **settings).run()

    def visit(days=2, everything=False):
        wait(days * DAY)
        revisit(rig.lake, rig.definition, everything=everything)
        rig.run()

    days = [*chance.sample(sorted(BAD_DAYS), 3), "purge", "reextract", "maintain", "visit"]
    chance.shuffle(days)
    for day in days:
        for _ in range(3):
            site.change()
        site.serve(BAD_DAYS.get(day))
        before = rig.texts()
        visit(everything=chance.random() < 0.3)
        if day in BAD_DAYS:
            assert before.items() <= rig.texts().items(), day
        elif day == "purge":
            purged.append(chance.choice(sorted(site.pages)[1:]))
            purge(rig.crawl, Target("url", site.server.url(purged[-1])), author="tester")
        elif day == "reextract":
            rig.reextract()
        elif day == "maintain":
            maintain(rig.lake, "test", grace=0)

    site.serve()
    for _ in range(4):  # no `revisit --all`: the policy itself has to come back to every URL
        visit(days=30)
    live = {url: (title, text) for url, title, text in rig.sql("SELECT url, title, text FROM pages")}
    wanted = {site.server.url(path): page for path, page in site.pages.items() if path not in purged}
    assert {url: (text.rpartition("all about ")[2], title) for url, (title, text) in live.items()} == {
        url: (f"{topic} today.", title) for url, (topic, title) in wanted.items()
    }
    assert replayed(rig) == live
    assert [traces(rig, secret_of(path)) for path in purged] == [[]]
