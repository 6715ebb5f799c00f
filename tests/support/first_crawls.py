"""A site is crawled once for a module, and each of its tests goes on from a copy of that lake."""

from copy import deepcopy
from pathlib import Path

import pytest

from harness import Rig
from loopback import Server


class FirstCrawl:
    def __init__(self, site, folder, settings):
        self._site, self._folder, self._settings = site, folder, settings
        self._routes = deepcopy(site.routes)
        Rig(folder, [site.url()], **settings).run()
        self._log = list(site.log)

    def copy_to(self, location):
        """Gives the site as that crawl left it, and a `Rig` with a lake of its own, in a folder or on S3."""
        self._site.routes, self._site.log = deepcopy(self._routes), list(self._log)
        rig = Rig(location, [self._site.url()], **self._settings)
        for file in filter(Path.is_file, self._folder.rglob("*")):
            rig.lake.store.put(file.relative_to(self._folder).as_posix(), file.read_bytes())
        return self._site, rig


@pytest.fixture(scope="module")
def first_crawl(tmp_path_factory):
    """Serves routes and crawls them, with a `Rig`'s settings. Call it in a module's fixture, which no test patches."""
    sites = []

    def crawl(routes, **settings):
        sites.append(site := Server(routes))
        return FirstCrawl(site, tmp_path_factory.mktemp("first crawl"), settings)

    yield crawl
    for site in sites:
        site.stop()
