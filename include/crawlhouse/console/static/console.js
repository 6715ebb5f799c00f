// The console works without this. It adds Airflow's theme, refreshing, and links that leave Airflow's frame.
"use strict";

const REFRESH_MS = 2000;
const airflow = window.frameElement?.ownerDocument;

function followTheme() {
  const dark = airflow.documentElement.classList.contains("dark");
  document.documentElement.dataset.theme = dark ? "dark" : "light";
}

// Replaces the content of <div id="live"> with what the server would show now, until that has data-final.
async function refresh() {
  const live = document.getElementById("live");
  if (!live || "final" in live.dataset) return;
  if (!document.hidden && getSelection().isCollapsed) {
    const answer = await fetch(location.href).catch(() => null);
    const page = answer?.ok && new DOMParser().parseFromString(await answer.text(), "text/html");
    const fresh = page && page.getElementById("live");
    live.classList.toggle("stale", !fresh);
    const isInUse = live.querySelector("button:active, a:active, :focus-visible, [aria-busy]");
    if (fresh && !isInUse && fresh.innerHTML !== live.innerHTML) {
      live.replaceChildren(...fresh.childNodes);
      Object.assign(live.dataset, fresh.dataset);
    }
  }
  setTimeout(refresh, REFRESH_MS);
}

// Airflow's frame may not open a tab or navigate the window, so its page follows such a link.
function followOutside(event) {
  const link = event.target.closest("a[target]");
  if (!link) return;
  event.preventDefault();
  Object.assign(airflow.createElement("a"), { href: link.href, target: link.target, rel: link.rel }).click();
}

if (airflow) {
  followTheme();
  new MutationObserver(followTheme).observe(airflow.documentElement, { attributeFilter: ["class"] });
  addEventListener("click", followOutside);
}
addEventListener("DOMContentLoaded", () => setTimeout(refresh, REFRESH_MS));
