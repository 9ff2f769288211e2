// The server draws every page. This script exists because half of a sign-in, its
// key, lives in storage that only this origin can read, and only a script can send it.
"use strict";

const storedKey = () => localStorage.getItem("key") ?? "";
const $ = (selector) => document.querySelector(selector);
const unreachable = "whogoes cannot be reached. Check that it is running, then reload to see where things stand.";

// The first document is always the signed-out one; hide it if we can do better.
document.documentElement.classList.toggle("opening", storedKey() !== "");

async function call(url, body) {
  const headers = { "Whogoes-Key": storedKey(), "Whogoes-Zone": Intl.DateTimeFormat().resolvedOptions().timeZone, Accept: "text/html, application/json" };
  try {
    return await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "error" });
  } catch {
    throw new Error(unreachable);
  }
}

async function ask(url, body) {
  const response = await call(url, body);
  const download = response.headers.get("Content-Disposition")?.match(/filename="(.+)"/)?.[1];
  if (download) {
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download }).click();
    return { notice: `Saved as ${download}.` };
  }
  return response.json().catch(() => ({ error: unreachable }));
}

let toastTimer;
function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 5000);
}

function problem(text) {
  const line = Object.assign(document.createElement("p"), { className: "warning error", textContent: text });
  line.setAttribute("role", "alert");
  return line;
}

let draws = 0;
// draw fetches the current page with the key, and shows it.
async function draw() {
  const turn = ++draws;
  try {
    const response = await call(location.pathname + location.search);
    const next = new DOMParser().parseFromString(await response.text(), "text/html");
    const view = next.querySelector("#view");
    if (turn !== draws) return;
    if (!view) throw new Error(unreachable);
    // A part keeps its place while it reloads, but cannot be tapped.
    for (const old of document.querySelectorAll("[data-load]:not([data-repeat])")) {
      const part = view.querySelector(`[data-load="${CSS.escape(old.dataset.load)}"]`);
      if (part && !part.closest("details:not([open])")) Object.assign(part, { innerHTML: old.innerHTML, inert: true });
    }
    document.title = next.title;
    $("#view").replaceWith(view);
    $("main").focus({ preventScroll: true });
    view.querySelectorAll("[data-load]").forEach(load);
    if (view.querySelector("[data-poll]")) setTimeout(() => turn === draws && draw(), 600);
  } catch (error) {
    toast(error.message);
  }
  document.documentElement.classList.remove("opening");
}

// load fills one part of a page, so that a slow channel holds up only its own.
async function load(part) {
  if (!part.isConnected || part.closest("details:not([open])")) return;
  const repeats = "repeat" in part.dataset;
  if (!repeats || !document.hidden) {
    const reply = await ask(part.dataset.load).catch((error) => ({ error: error.message }));
    if (reply.signed_out) return draw();
    if (reply.html && reply.html !== part.shown) part.innerHTML = part.shown = reply.html;
    if (reply.error && !repeats) part.replaceChildren(problem(reply.error));
    if (part.inert) setTimeout(() => (part.inert = false), 400);
  }
  if (repeats) setTimeout(load, 2000, part);
}

async function go(url, replace) {
  history[replace || url === location.pathname + location.search ? "replaceState" : "pushState"](null, "", url);
  await draw();
  scrollTo(0, 0);
}

const toBytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const toText = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

async function passkey(verb, publicKey) {
  publicKey.challenge = toBytes(publicKey.challenge);
  for (const named of [publicKey.user, publicKey.allowCredentials, publicKey.excludeCredentials].flat()) {
    if (named) named.id = toBytes(named.id);
  }
  let made;
  try {
    made = await navigator.credentials[verb]({ publicKey });
  } catch (error) {
    if (error.name === "InvalidStateError") throw new Error("This device has a passkey for whogoes already.");
    throw new Error(verb === "get" ? "No passkey was given, so nothing was done. If this device has none, add one in Settings." : "No passkey was made.");
  }
  const response = { transports: made.response.getTransports?.() };
  for (const field of ["clientDataJSON", "attestationObject", "authenticatorData", "signature", "userHandle"]) {
    if (made.response[field]) response[field] = toText(made.response[field]);
  }
  return JSON.stringify({ id: made.id, rawId: toText(made.rawId), type: made.type, response });
}

function password() {
  const dialog = $("#confirm");
  const input = dialog.querySelector("input");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve, reject) => {
    dialog.onclose = () => {
      dialog.returnValue ? resolve(input.value) : reject(new Error("Not confirmed, so nothing was done."));
      input.value = "";
    };
  });
}

const proofs = { confirm: password, assertion: (options) => passkey("get", options), attestation: (options) => passkey("create", options) };

async function submit(form, button) {
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form));
  if (button?.name) body.append(button.name, button.value);
  if (form.method === "get") return go(`${url}?${body}`);
  const fromLink = form.querySelector("[data-fragment]");
  if (fromLink) body.set(fromLink.name, location.hash.slice(1));

  let reply = await ask(url, body);
  while (reply.need) {
    body.set(reply.need, await proofs[reply.need](reply.options));
    reply = await ask(url, body);
  }
  if (reply.key) localStorage.setItem("key", reply.key);
  if (reply.signed_out) return draw();
  if (reply.error) throw new Error(reply.error);
  if (reply.html) return void (form.closest("[data-scope]").querySelector("[data-target]").innerHTML = reply.html);
  // Replacing takes a spent pairing code out of the history.
  await (reply.go ? go(reply.go, Boolean(fromLink)) : draw());
  if (reply.notice) toast(reply.notice);
  // The next card may have moved up under the finger, and a double tap must not answer it.
  for (const card of document.querySelectorAll(".card")) {
    card.inert = true;
    setTimeout(() => (card.inert = false), 600);
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method === "dialog") return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  form.querySelector(".error")?.remove();
  try {
    await submit(form, event.submitter);
  } catch (error) {
    const line = problem(error.message);
    const actions = form.querySelector(":scope > .actions");
    actions ? actions.after(line) : form.append(line);
    line.scrollIntoView({ block: "nearest" });
  }
  form.removeAttribute("aria-busy");
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']");
  if (!link || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
});

document.addEventListener("input", ({ target }) => {
  // What the card shows is what would be sent.
  if (target.name === "text") target.form.querySelector("[data-mirror]").textContent = target.value;
  const list = target.closest(".checklist");
  if (!list) return;
  const boxes = [...list.querySelectorAll("input[name]")];
  if ("all" in target.dataset) boxes.forEach((box) => (box.checked = target.checked));
  else list.querySelector("[data-all]").checked = boxes.every((box) => box.checked);
});

document.addEventListener("click", ({ target }) => {
  const fold = target.closest("summary")?.parentElement;
  if (fold && !fold.open) setTimeout(() => fold.querySelectorAll("[data-load]").forEach((part) => part.shown || load(part)));
});

addEventListener("popstate", draw);
addEventListener("DOMContentLoaded", () => storedKey() && draw());
