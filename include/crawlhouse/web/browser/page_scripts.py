"""The JavaScript that the crawler runs in a page."""

from pathlib import Path

WAIT_PATH = "/.crawlhouse-wait"  # which the prelude asks for, to let real time pass
PRELUDE = Path(__file__).with_name("prelude.js").read_text()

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
