// Keeps what was typed when a form cannot be sent: its upload is too large, the session has ended, or a right is lost.
// The console works without this. The server then gives the texts back on its error page.
"use strict";

const MULTIPART_BYTES = 300; // about what a field's boundary and headers add
const edited = new Set();
let approved = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function refuse(form, ...words) {
  const notice = element("p", { className: "notice bad refusal", role: "alert" }, ...words);
  if (form.matches(".inline, .row")) document.querySelector("main").prepend(notice);
  else form.append(notice);
  notice.scrollIntoView({ block: "nearest" });
}

function fitsTheLimit(form) {
  const most = Number(document.body.dataset.mostBytes);
  const sizes = [...new FormData(form)].map(([name, value]) => [name, new Blob([value]).size + MULTIPART_BYTES]);
  const total = sizes.reduce((sum, [, size]) => sum + size, 0);
  if (total <= most) return true;
  const field = form.elements[sizes.sort((a, b) => b[1] - a[1])[0][0]];
  const advice = field.type === "file" ? "Split the table, or pack it with gzip." : "Send it in parts.";
  const text = `This makes ${Math.ceil(total / 1e5) / 10} MB, and the console takes at most ${most / 1e6} MB at a time. ${advice}`;
  const id = `${field.name}-error`;
  document.getElementById(id)?.remove();
  (field.closest("label") ?? field).after(element("small", { id, className: "error refusal", role: "alert" }, text));
  field.setAttribute("aria-invalid", "true");
  field.setAttribute("aria-describedby", id);
  field.focus();
  return false;
}

// Asks the server whether it would take the form, and renews its token.
async function isPermitted(form) {
  const { tokenUrl, root } = document.body.dataset;
  const answer = await fetch(`${tokenUrl}?method=${form.getAttribute("method") ?? "get"}`).catch(() => null);
  if (answer?.ok) {
    const { token } = await answer.json();
    if (form.elements.token) form.elements.token.value = token;
    return true;
  }
  if (answer?.status === 401) {
    const link = element("a", { href: `${root}/../`, target: "_blank" }, "Log in to Airflow in a new tab");
    refuse(form, "Your session has ended, so nothing was sent. ", link, ", and then send it again here.");
  } else {
    const page = new DOMParser().parseFromString((await answer?.text()) ?? "", "text/html");
    const reason = page.querySelector("[role=alert]")?.textContent ?? "The server does not answer. Try again in a moment.";
    refuse(form, `Nothing was sent. ${reason}`);
  }
  return false;
}

async function checkAndSend(event) {
  const { target: form, submitter } = event;
  if (form === approved) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  for (const old of document.querySelectorAll(".refusal")) {
    if (old.id) form.querySelector(`[aria-describedby="${old.id}"]`)?.removeAttribute("aria-invalid");
    old.remove();
  }
  if (!fitsTheLimit(form)) return;
  form.ariaBusy = "true";
  try {
    if (!(await isPermitted(form))) return;
    approved = form;
    form.requestSubmit(submitter);
  } finally {
    approved = form.ariaBusy = null;
  }
}

// Airflow leaves for its login page as soon as it notices that the session has ended, and takes this frame with it.
function draftKey(form) {
  return JSON.stringify(["crawlhouse", document.body.dataset.user, form.getAttribute("action"), form.elements.seed?.value]);
}

function draftFields(form) {
  return form.querySelectorAll("textarea:not([readonly]), select, input:not([type]), input[name=version]");
}

function keepDrafts() {
  for (const form of document.querySelectorAll("form[method=post]:not(.inline)")) {
    if (!edited.has(form) && !("unsaved" in document.body.dataset)) continue;
    sessionStorage.setItem(draftKey(form), JSON.stringify([...draftFields(form)].map((field) => [field.name, field.value])));
  }
}

function restoreDrafts() {
  for (const form of document.querySelectorAll("form[method=post]:not(.inline)")) {
    const draft = new Map(JSON.parse(sessionStorage.getItem(draftKey(form))));
    sessionStorage.removeItem(draftKey(form));
    const fields = [...draftFields(form)].filter((field) => (draft.get(field.name) ?? field.value) !== field.value);
    if (fields.every((field) => field.type === "hidden")) continue;
    for (const field of fields) field.value = draft.get(field.name);
    edited.add(form);
    form.closest("details")?.setAttribute("open", "");
    const words = ["This is what you had typed when Airflow's page was left. It is not saved. ", element("a", { href: "" }, "Discard it")];
    form.before(element("p", { className: "notice warn", role: "status" }, ...words));
  }
}

addEventListener("submit", checkAndSend);
addEventListener("input", (event) => edited.add(event.target.form));
addEventListener("DOMContentLoaded", restoreDrafts);
window.frameElement?.ownerDocument.defaultView.addEventListener("pagehide", keepDrafts);
