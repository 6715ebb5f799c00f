"""Sites made with the real docsify, Vue and Swagger UI, and static ones, each a host on loopback.

The text is made up. Each page's text ends with a marker word that no other page has.
"""

from __future__ import annotations

import itertools
import json
import mimetypes
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from loopback import NETWORK as NETWORK
from loopback import Response, Server, article, paragraphs, text_file

PACKAGES = ["docsify@5.0.0", "vue@3.5.48", "vue-router@5.7.6", "swagger-ui-dist@5.36.0"]
MARKER = re.compile(r"marker\d+x\d+")
# Matches once a page shows its text and its links. The peers wait for it.
READY = "body:has(.sidebar-nav a) .markdown-section p, #app main p, .swagger-ui .opblock, body > article p"

Routes = dict[Any, Any]  # as `Server` takes them
Builder = Callable[[Path, list[str]], tuple[Routes, list[str]]]  # node_modules, markers -> routes, the pages' paths

_DOCSIFY = """<!DOCTYPE html>
<html lang="en">
<head><meta charset="utf-8"><title>Manual</title><link rel="stylesheet" href="/core.min.css"></head>
<body class="loading">
<div id="app"></div>
<script>window.$docsify = {name: "Manual", loadSidebar: true, subMaxLevel: 2};</script>
<script src="/docsify.min.js"></script>
</body>
</html>"""

_VUE = """<!DOCTYPE html>
<html lang="en">
<head><meta charset="utf-8"><title>Journal</title></head>
<body>
<div id="app"></div>
<script src="/vue.global.prod.js"></script>
<script src="/vue-router.global.prod.js"></script>
<script src="/app.js"></script>
</body>
</html>"""

_VUE_APP = """
const Post = {
  data: () => ({post: null}),
  created() { this.$watch(() => this.$route.params.id, this.load, {immediate: true}); },
  methods: {
    async load(id) { this.post = await (await fetch(`/api/posts/${id ?? 0}.json`)).json(); },
  },
  template: `<template v-if="post">
    <nav><RouterLink v-for="link in post.links" :to="link.path">{{ link.title }} </RouterLink></nav>
    <main><h1>{{ post.title }}</h1><p v-for="text in post.paragraphs">{{ text }}</p></main>
  </template>`,
};
const routes = [{path: "/", component: Post}, {path: "/posts/:id", component: Post}];
const router = VueRouter.createRouter({history: VueRouter.createWebHistory(), routes});
Vue.createApp({template: "<RouterView />"}).use(router).mount("#app");
"""


@dataclass
class BenchmarkSite:
    kind: str
    server: Server
    markers: list[str]
    urls: list[str]  # one for each marker; the first is the seed

    def breaches(self, delay: float) -> int:
        """Requests that began too soon after the one before began: the laxest reading of a delay, less 10 ms."""
        starts = sorted(request.began for request in self.server.log)
        return sum(after - before < delay - 0.01 for before, after in itertools.pairwise(starts))


@contextmanager
def serving(modules: Path, apps: int, static: int, site_pages: int, delay: float) -> Iterator[list[BenchmarkSite]]:
    """Serves `apps` pages that need a browser, and `static` that do not. A Swagger UI site is one page."""
    robots = "User-agent: *\nDisallow: /private/\n" + (f"Crawl-delay: {delay:g}\n" if delay else "")
    shapes = [
        *_split(apps, [(docsify, site_pages), (vue, site_pages), (swagger, 1)]),
        *_split(static, [(plain, site_pages)]),
    ]
    sites = []
    for number, (build, size) in enumerate(shapes):
        markers = [f"marker{number}x{page}" for page in range(size)]
        routes, paths = build(modules, markers)
        server = Server({**routes, "/robots.txt": text_file(robots)})
        sites.append(BenchmarkSite(build.__name__, server, markers, [server.url(path) for path in paths]))
    try:
        yield sites
    finally:
        for site in sites:
            site.server.stop()


def _split(pages: int, shapes: list[tuple[Builder, int]]) -> Iterator[tuple[Builder, int]]:
    for build, size in itertools.cycle(shapes):
        if pages <= 0:
            return
        yield build, min(size, pages)
        pages -= size


def docsify(modules: Path, markers: list[str]) -> tuple[Routes, list[str]]:
    """The home page has three addresses, `/`, `#/` and `#/README`, and each heading adds one with `?id=`."""
    names = ["README", *(f"chapter{n}" for n in range(1, len(markers)))]
    sidebar = "- [Home](/)\n" + "".join(f"- [{name.title()}]({name}.md)\n" for name in names[1:])
    routes: Routes = {"/": _DOCSIFY, "/_sidebar.md": text_file(sidebar, "text/markdown")}
    for name, marker in zip(names, markers, strict=True):
        sections = zip(("Purpose", "Setup", "Usage", "Limits"), _text(marker), strict=True)
        body = "".join(f"## {heading}\n\n{text}\n\n" for heading, text in sections)
        routes[f"/{name}.md"] = text_file(f"# {name.title()}\n\n{body}See the [README](README.md).\n", "text/markdown")
    routes |= _files(modules / "docsify/dist", "docsify.min.js", "themes/core.min.css")
    return routes, ["/", *(f"/#/{name}" for name in names[1:])]


def vue(modules: Path, markers: list[str]) -> tuple[Routes, list[str]]:
    """History mode, for which the server answers every unknown path with the shell."""
    paths = ["/", *(f"/posts/{n}" for n in range(1, len(markers)))]
    links = [{"path": path, "title": f"Post {n}"} for n, path in enumerate(paths)]
    routes: Routes = {...: _VUE, "/app.js": _cacheable("app.js", _VUE_APP)}
    for n, marker in enumerate(markers):
        routes[f"/api/posts/{n}.json"] = _json({"title": f"Post {n}", "paragraphs": _text(marker), "links": links})
    routes |= _files(modules, "vue/dist/vue.global.prod.js", "vue-router/dist/vue-router.global.prod.js")
    return routes, paths


def swagger(modules: Path, markers: list[str]) -> tuple[Routes, list[str]]:
    """The stock page and initializer. Its deep links give each tag and operation a `#/...` address."""
    folder, (marker,) = modules / "swagger-ui-dist", markers
    operations = {
        f"/{tag}": {
            method: {
                "tags": [tag],
                "operationId": f"{method}{tag.title()}",
                "summary": f"{verb} the {tag} of the harbour",
                "description": paragraphs((marker, tag, method), 1)[0],
                "responses": {"200": {"description": "It worked."}},
            }
            for method, verb in (("get", "List"), ("post", "Add to"), ("delete", "Remove"))
        }
        for tag in ("parcels", "ferries", "ledgers")
    }
    info = {"title": "Harbour API", "version": "1.0.0", "description": "\n\n".join(_text(marker))}
    initializer = re.sub(r'url: "[^"]*"', 'url: "/openapi.json"', (folder / "swagger-initializer.js").read_text())
    routes: Routes = {
        "/": (folder / "index.html").read_text(),
        "/swagger-initializer.js": _cacheable("swagger-initializer.js", initializer),
        "/openapi.json": _json({"openapi": "3.0.3", "info": info, "paths": operations}),
    }
    routes |= _files(folder, "swagger-ui-bundle.js", "swagger-ui-standalone-preset.js", "swagger-ui.css", "index.css")
    return routes | _files(folder, "favicon-16x16.png", "favicon-32x32.png"), ["/"]


def plain(_modules: Path, markers: list[str]) -> tuple[Routes, list[str]]:
    paths = ["/", *(f"/articles/{n}" for n in range(1, len(markers)))]
    return {path: article(marker, paths) for path, marker in zip(paths, markers, strict=True)}, paths


def _text(marker: str) -> list[str]:
    *first, last = paragraphs(marker)
    return [*first, f"{last} This page is all about {marker} today."]


def _json(value: object) -> Response:
    return text_file(json.dumps(value), "application/json")


@cache
def _files(folder: Path, *names: str) -> Routes:
    return {f"/{Path(name).name}": _cacheable(name, (folder / name).read_bytes()) for name in names}


def _cacheable(name: str, body: str | bytes) -> Response:
    return Response(body, headers={"Content-Type": mimetypes.guess_type(name)[0], "Cache-Control": "max-age=3600"})
