"""The JavaScript that the crawler runs in a page."""

WAIT_PATH = "/.crawlhouse-wait"

# In the page's own world, before its scripts.
PRELUDE = """(() => {
  // Frames follow the wall clock, so virtual time would run out before an animation frame came.
  const {setTimeout, clearTimeout, fetch, Request, reportError} = window;
  const now = performance.now.bind(performance);
  let callbacks = new Map(), last = 0, timer = null;
  const frame = () => {
    const time = now();
    timer = null;
    for (const id of [...callbacks.keys()]) {
      const callback = callbacks.get(id);
      if (callbacks.delete(id)) try { callback(time); } catch (error) { reportError(error); }
    }
  };
  window.requestAnimationFrame = callback => {
    callbacks.set(++last, callback);
    timer ??= setTimeout(frame, 16);
    return last;
  };
  window.cancelAnimationFrame = id => void callbacks.delete(id);
  window.requestIdleCallback = callback => setTimeout(() => {
    const end = now() + 50;
    let calls = 0;  // virtual time stands still within a task
    callback({didTimeout: false, timeRemaining: () => Math.max(0, end - now() - ++calls / 100)});
  }, 1);
  window.cancelIdleCallback = id => clearTimeout(id);

  // Virtual time stands still within a task, so a loop that waits for the clock would never end.
  let reads = 0, lastRead = 0, skew = 0;
  const ticking = clock => () => {
    const time = now();
    if (time != lastRead) lastRead = time, reads = 0;
    else if (++reads % 1000 == 0) skew++;
    return clock() + skew;
  };
  performance.now = ticking(now);
  const today = Date.now = ticking(Date.now);
  window.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (target, given, subclass) => Reflect.construct(target, given.length ? given : [today()], subclass),
  });

  // Virtual time waits for requests, but not for work on other threads. So make idle requests while there is any.
  let working = 0, isWaiting = false;
  const waitUrl = location.origin + "WAIT_PATH";
  const wait = async () => {
    isWaiting = true;
    try { for (let n = 0; working && n < 300; n++) await fetch(waitUrl); } catch {}
    isWaiting = false;
  };
  const begin = () => {
    let isOver = false;
    working++;
    if (!isWaiting) wait();
    return () => { if (!isOver) isOver = true, working--; };
  };
  const track = (owner, names) => {
    for (const name of names) {
      const method = owner && Object.getOwnPropertyDescriptor(owner, name)?.value;
      if (typeof method != "function") continue;
      owner[name] = function (...given) {
        const result = method.apply(this, given);
        if (result instanceof Promise) {
          const end = begin();
          result.then(end, end);
        } else if (result instanceof IDBOpenDBRequest || result instanceof IDBTransaction) {
          const end = begin();
          for (const type of ["success", "error", "blocked", "complete", "abort"]) {
            result.addEventListener(type, event => event.target == result && end());
          }
        }
        return result;
      };
    }
  };
  for (const name of [
    "Blob", "Cache", "CacheStorage", "CookieStore", "FileSystemDirectoryHandle", "FileSystemFileHandle", "IDBDatabase",
    "IDBFactory", "StorageBucketManager", "StorageManager", "SubtleCrypto",
  ]) track(window[name]?.prototype, Object.keys(window[name]?.prototype ?? {}));
  track(window.LockManager?.prototype, ["query"]);
  track(WebAssembly, ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]);

  // The DevTools protocol does not tell a beacon that is sent by fetch() from a request for data.
  window.fetch = function (resource, options) {
    if (!(options?.keepalive ?? resource?.keepalive)) return fetch.apply(window, arguments);
    const detail = URL.parse(resource instanceof Request ? resource.url : resource, document.baseURI)?.href;
    dispatchEvent(new CustomEvent("crawlhouse-beacon", {detail}));
    return Promise.reject(new TypeError("Failed to fetch"));
  };
})()""".replace("WAIT_PATH", WAIT_PATH)

# The rest run in an isolated world, whose globals and prototypes the page cannot reach.
WATCH = """(() => {
  const refused = globalThis.refused = new Map();
  const note = (url, reason) => refused.size < 100 && refused.set(String(url).slice(0, 2000), reason);
  addEventListener("crawlhouse-beacon", event => note(event.detail, "beacon"), true);
  addEventListener("securitypolicyviolation", ({effectiveDirective, blockedURI}) => {
    if (effectiveDirective == "worker-src") note(blockedURI, "worker");
    if (effectiveDirective == "connect-src" && blockedURI.startsWith("ws")) note(blockedURI, "WebSocket");
  }, true);
})()"""

# Waits for a real frame, after which IntersectionObserver and ResizeObserver report.
DRAW = """new Promise(resolve => {
  globalThis.hasChanged = false;
  const changes = new MutationObserver(() => { hasChanged = true; changes.disconnect(); });
  changes.observe(document, {subtree: true, childList: true, characterData: true});
  requestAnimationFrame(resolve);
})"""
HAS_CHANGED = "globalThis.hasChanged ?? true"

SNAPSHOT = """(url, limit) => {
  const root = document.documentElement;
  const result = {refused: [...globalThis.refused ?? []], url: location.href, html: ""};
  if (!root) return result;

  const shadowRoots = [];
  for (const scopes = [document]; scopes.length;) {
    const scope = scopes.pop();
    for (const element of scope.querySelectorAll("noscript")) element.remove();
    for (const {shadowRoot} of scope.querySelectorAll("*")) {
      if (shadowRoot instanceof ShadowRoot) shadowRoots.push(shadowRoot), scopes.push(shadowRoot);
    }
  }

  for (const meta of document.querySelectorAll("meta[charset]")) meta.setAttribute("charset", "utf-8");
  for (const meta of document.querySelectorAll("meta[http-equiv=content-type i]")) {
    meta.setAttribute("content", "text/html; charset=utf-8");
  }

  // After pushState(), relative links resolve against another URL than the one that is stored.
  const base = document.baseURI.split("#")[0];
  const declared = document.querySelector("base[href]");
  if (declared) declared.setAttribute("href", base);
  else if (base != new URL(url).href.split("#")[0]) {
    (document.head ?? root).prepend(Object.assign(document.createElement("base"), {href: base}));
  }

  const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
  let html = root.outerHTML;
  if (shadowRoots.length && html.length <= limit) {
    const tags = root.cloneNode().outerHTML, end = tags.lastIndexOf("</");
    html = tags.slice(0, end) + root.getHTML({shadowRoots}) + tags.slice(end);
  }
  result.html = html.length > limit ? null : (doctype + html).toWellFormed();
  return result;
}"""

# What belongs to the tab, and so is left when the origin's storage has been cleared.
FORGET = 'sessionStorage.clear(); window.name = ""'
