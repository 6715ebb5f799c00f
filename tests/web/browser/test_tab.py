"""When a page has settled, and what its DOM is."""

import pytest

from scripted import AGENT, NEVER, ORIGIN, ScriptedPage, javascript, needs_chromium, refused, reply, shown

pytestmark = needs_chromium

LOAD = "const load = path => fetch(path).then(response => response.text());"
ROUTES = {
    "/a": "done",
    "/big": "x" * 3_000_000,
    "/first.js": javascript("export {word} from './second.js'"),
    "/second.js": javascript("export const word = 'done'"),
}
SEEN = "const seen = then => new IntersectionObserver((_, self) => { self.disconnect(); then() }).observe(out);"
LATE = {
    "timer": "setTimeout(show, 5000, 'done')",
    "timer, fetch, timer": "setTimeout(() => load('/a').then(text => setTimeout(show, 4000, text)), 4000)",
    "animation frames": "let n = 0; (function step() { ++n < 90 ? requestAnimationFrame(step) : show('done') })()",
    "idle callback": "requestIdleCallback(() => setTimeout(show, 1000, 'done'))",
    "intersection": "seen(() => load('/a').then(show))",
    "late intersection": "setTimeout(seen, 2000, () => load('/a').then(show))",
    "late intersection, timer": "setTimeout(seen, 2000, () => setTimeout(show, 100, 'done'))",
    "out of view": "out.style.marginTop = '2000px'; new IntersectionObserver(([entry]) => entry.isIntersecting"
    " ? show('done') : setTimeout(() => out.style.marginTop = '800px'), {rootMargin: '0px 0px 50%'}).observe(out)",
    "resize": "new ResizeObserver(([entry], self) => entry.contentRect.width == 99"
    " ? self.disconnect() || show('done') : out.style.width = '99px').observe(out)",
    "import": "setTimeout(() => import('/first.js').then(module => show(module.word)), 1000)",
    "large response": "setTimeout(() => load('/big').then(() => setTimeout(show, 50, 'done')), 3000)",
    "large stream": "fetch('/big').then(async ({body}) => { for await (const _ of body); show('done') })",
    "large XHR": "const x = new XMLHttpRequest(); x.open('GET', '/big'); x.onload = () => show('done'); x.send()",
    "animation": "out.animate({opacity: [0, 1]}, 300).onfinish = () => show('done')",
    "view transition": "(document.startViewTransition?.bind(document) ?? setTimeout)(() => show('done'))",
    "unread response": "fetch('/a'); fetch('/big'); setTimeout(show, 1000, 'done')",
    "failed request": "load('/none').catch(() => setTimeout(show, 1000, 'done'))",
    "blocking request": "const x = new XMLHttpRequest(); x.open('GET', '/a', false); x.send(); show(x.responseText)",
    "database": "indexedDB.open('a').onsuccess = () => setTimeout(show, 1000, 'done')",
    "digest": "crypto.subtle.digest('SHA-256', new Uint8Array(9)).then(() => setTimeout(show, 1000, 'done'))",
    "storage": "caches.open('a').then(cache => cache.keys()).then(() => new Blob(['done']).text()).then(show)",
    "WebAssembly": "WebAssembly.compile(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0])).then(() => show('done'))",
    "busy wait on a date": "for (const began = new Date(); new Date() - began < 20;); show('done')",
    "busy wait": "for (const end = Date.now() + 20; Date.now() < end;); show('done')",
    "endless messages": "onmessage = () => postMessage(0); postMessage(0); setTimeout(show, 1000, 'done')",
    "endless animation": "(function step() { requestAnimationFrame(step) })(); show('done')",
    "dialogs": "alert(1); confirm(2); prompt(3); print(); onbeforeunload = () => 'stay'; show('done')",
    "frame": "out.after(Object.assign(document.createElement('iframe'), {src: '/f'})); onload = () => show('done')",
    "endless unloading": "onpagehide = () => { for (;;); }; show('done')",
    "back": "history.back(); setTimeout(show, 1000, 'done')",
    "mail": "setTimeout(() => location = 'mailto:a@app.test'); setTimeout(show, 1000, 'done')",
}


@pytest.mark.parametrize("script", LATE.values(), ids=LATE)
def test_late_content_is_waited_for(browser, script):
    assert shown(ScriptedPage(LOAD + SEEN + script, ROUTES, timeout=10).run(browser)) == ["done"]


def test_the_crawlers_delay_trips_no_time_out(browser):
    script = """
    const timer = setTimeout(show, 300, "timer");
    fetch("/a", {signal: AbortSignal.timeout(300)})
      .then(response => response.text()).then(show, show).then(() => clearTimeout(timer));
    const x = Object.assign(new XMLHttpRequest(), {onload: () => show(x.responseText), ontimeout: show, timeout: 300});
    x.open("GET", "/a");
    x.send();
    """
    assert shown(ScriptedPage(script, ROUTES, delay=3, timeout=2.5).run(browser)) == ["done", "done"]


@pytest.mark.parametrize(
    "script",
    [
        "setInterval(() => load('/a').then(update), 200)",
        "setInterval(() => load('/a?t=' + Date.now()).then(update), 200)",
        "setInterval(() => load('/a?r=' + Math.random()).then(update), 200)",
        "(async () => { for (;;) update(await load('/a')) })()",
    ],
)
def test_a_page_that_polls_gives_its_dom_for_a_few_requests(browser, script):
    page = ScriptedPage(LOAD + "const update = text => { out.innerHTML = ''; show(text) };" + script, {...: "done"})
    assert shown(page.run(browser)) == ["done"]
    assert len(page.asked) == 3


def test_polling_with_a_counter_does_not_keep_a_page_open(browser):
    page = ScriptedPage("let n = 0; setInterval(() => fetch('/a?n=' + n++), 1000); show('done')", {...: ""})
    assert shown(page.run(browser)) == ["done"]
    assert len(page.asked) == 10


def test_long_numbers_that_are_not_the_time_are_all_asked_for(browser):
    page = ScriptedPage("for (let n = 0; n < 6; n++) fetch('/a?id=' + (1200000000000 + n))", {...: ""})
    page.run(browser)
    assert len(set(page.paths())) == 6


@pytest.mark.parametrize(
    ("script", "target"),
    [
        ("location = '/next#/route'", ORIGIN + "/next#/route"),
        ("setTimeout(() => location.replace('http://other.test/'), 2000)", "http://other.test/"),
        ("out.innerHTML = '<meta http-equiv=refresh content=1;url=/moved>'", ORIGIN + "/moved"),
        ("document.forms[0].submit()", ORIGIN + "/search?q=a"),
    ],
)
def test_going_to_another_document_is_a_redirect(browser, script, target):
    page = ScriptedPage(script, html='<form action="/search"><input name="q" value="a"></form>')
    rendering = page.run(browser)
    assert (rendering.redirect_to, rendering.dom, page.asked) == (target, None, [])


def test_a_route_is_opened_and_may_change(browser):
    page = ScriptedPage("show(location.hash); location.hash = '/b'; show(navigator.userAgent)", url=ORIGIN + "/#/a")
    rendering = page.run(browser)
    assert shown(rendering) == ["#/a", AGENT]
    assert b"<base" not in rendering.dom


@pytest.mark.parametrize(("html", "base"), [("", "/docs/start"), ('<base href="v2/">', "/v2/")])
def test_links_resolve_as_in_the_browser_after_push_state(browser, html, base):
    dom = ScriptedPage("history.pushState(0, '', '/docs/start')", html=html).run(browser).dom.decode()
    assert dom.count("<base") == 1
    assert f'<base href="{ORIGIN}{base}">' in dom


def test_reloads_end(browser):
    once = "if (sessionStorage.seen) show('second'); else { sessionStorage.seen = 1; location.reload() }"
    assert shown(ScriptedPage(once).run(browser)) == ["second"]
    assert "reloads" in ScriptedPage("location.reload()").run(browser).error
    rendering = ScriptedPage("show('news'); setTimeout(() => location.reload(), 3000)").run(browser)
    assert (shown(rendering), refused(rendering)) == (["news"], {"/": "repeated reload"})


def test_a_page_that_leaves_the_web_is_an_error(browser):
    assert ScriptedPage("location = 'about:blank'", timeout=5).run(browser).error


def test_the_dom_has_shadow_roots_and_cannot_be_faked(browser):
    script = """
    const outer = host.attachShadow({mode: "open"});
    outer.innerHTML = "<span></span><noscript>off</noscript>";
    outer.firstChild.attachShadow({mode: "open"}).innerHTML = "<a href='/deep'>é</a>";
    show("half \\ud800");
    Object.defineProperty(Element.prototype, "outerHTML", {get: () => "faked"});
    Element.prototype.getHTML = String.prototype.toWellFormed = () => "faked";
    document.currentScript.remove();
    """
    html = '<p id="host"></p><noscript>off</noscript><img name="documentElement"><img name="querySelectorAll">'
    assert ScriptedPage(script, html=html).run(browser).dom.decode() == (
        '<!DOCTYPE html><html lang="en"><head></head><body><div id="out"><p>half \ufffd</p></div><p id="host">'
        '<template shadowrootmode="open"><span><template shadowrootmode="open"><a href="/deep">é</a></template></span>'
        '</template></p><img name="documentElement"><img name="querySelectorAll"></body></html>'
    )


def test_nothing_passes_from_one_page_to_the_next(browser):
    script = """(async () => {
      const files = await navigator.storage.getDirectory();
      show(JSON.stringify([
        document.cookie, localStorage.length, sessionStorage.length, name, history.length, history.state,
        document.referrer, await indexedDB.databases(), await caches.keys(), await Array.fromAsync(files.keys()),
        await navigator.storageBuckets.keys(), (await navigator.locks.query()).held,
      ]));
      const store = () => { document.cookie = "a=1"; localStorage.a = sessionStorage.a = window.name = "a" };
      store();
      onpagehide = store;
      document.cookie = "b=1; domain=app.test; max-age=999";
      history.pushState(1, "", "/b");
      indexedDB.open("a");
      navigator.locks.request("a", () => new Promise(() => {}));
      await caches.open("a");
      await navigator.storageBuckets.open("a");
      await files.getFileHandle("a", {create: true});
      show("stored");
    })()"""
    routes = {"/a.js": reply("", "text/javascript", Cache_Control="max-age=999", Set_Cookie="c=1; Path=/b")}
    pages = [ScriptedPage(script, routes, html='<script src="/a.js"></script>') for _ in range(3)]
    first, second, third = (shown(page.run(browser)) for page in pages)
    assert first == second == third == ['["",0,0,"",1,null,"",[],[],[],[],[]]', "stored"]
    assert [page.paths() for page in pages] == [["/a.js"]] * 3


@pytest.mark.parametrize(
    ("script", "settings", "error"),
    [
        ("for (;;);", {"timeout": 1}, "render.timeout"),
        ("fetch('/never'); fetch('/a').then(() => { for (;;); })", {"timeout": 1}, "render.timeout"),
        ("for (let n = 0; n < 9; n++) fetch('/' + n)", {"max_requests": 5}, "render.max_requests"),
        ("fetch('/big')", {"max_bytes": 1000}, "render.max_bytes"),
        ("out.hidden = true; show('x'.repeat(21e6))", {}, "larger than 20 MB"),
        ("for (const all = [];;) all.push(new Array(1e6).fill(0.5))", {}, "memory"),
        ("const all = []; while (all.length < 20) all.push(new Uint8Array(5e7).fill(1)); for (;;);", {}, "memory"),
    ],
    ids=["time", "time while waiting", "requests", "bytes", "dom", "heap", "buffers"],
)
def test_a_limit_costs_only_its_page(browser, script, settings, error):
    neighbour = ScriptedPage(LOAD + "load('/a').then(show)", ROUTES, delay=0.5)
    beside = browser.render(neighbour.job)
    assert error in ScriptedPage(script, ROUTES | {"/never": NEVER}, **settings).run(browser).error
    assert (shown(beside.result(60)), neighbour.paths()) == (["done"], ["/a"])
