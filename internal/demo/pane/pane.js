// All that comes from the demo goes into the page as text nodes, never as markup.
"use strict";

const $ = (selector) => document.querySelector(selector);
const form = $("#people");
const { from, chat, text } = form.elements;
const owner = chat.options[0].value;
const standings = {
  unknown: ["Not allowed", "The agent learns who wrote, never what."],
  approved: ["Allowed", "The agent may read this chat."],
  denied: ["Blocked", "The agent hears nothing, not even a knock."],
};
const texts = [];
let standing = {};
let seen = 0;

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

async function call(path, body) {
  const headers = { "Whogoes-Demo": location.hash.slice(1), "Content-Type": "application/json" };
  const response = await fetch(`/demo/${path}`, { method: body ? "POST" : "GET", body: JSON.stringify(body), headers }).catch(() => {
    throw new Error("The demo has ended. Run “whogoes demo” again, and open its new link.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// signIn pairs this browser with the owner's pages as their own script would, unless it is paired.
async function signIn() {
  const pages = async (url, body) => {
    const headers = { "Whogoes-Key": localStorage.getItem("key") ?? "", Accept: "text/html, application/json" };
    return (await fetch(url, { method: body ? "POST" : "GET", body, headers })).json();
  };
  if ((await pages("/door/waiting?after=0")).signed_out) {
    const reply = await pages("/pair", new URLSearchParams({ code: new URL(await call("pair", {})).hash.slice(1) }));
    if (reply.error) throw new Error(reply.error);
    localStorage.setItem("key", reply.key);
  }
  $("#pages").hidden = false;
}

const openChat = () => (from.value === owner ? chat.value : from.value);

function bubble(entry) {
  const byAgent = entry.from === "agent";
  const mine = entry.from === from.value || (byAgent && from.value === owner && entry.chat !== owner);
  const element = make("p", `bubble${mine ? " outgoing" : ""}${byAgent ? " by-agent" : ""}`, entry.text);
  if (byAgent) element.prepend(make("small", "", "Sent through the gate"));
  return Object.assign(element, { dir: "auto" });
}

function drawStanding() {
  for (const part of from) {
    const status = standing[part.value];
    if (status) Object.assign(part.parentElement.querySelector(".chip"), { className: `chip ${status}`, textContent: standings[status][0] });
  }
  $("#hint").textContent = openChat() === owner ? "A text to yourself goes to a running terminal."
    : from.value === owner ? "Name @helper, and an agent answers here."
    : standings[standing[from.value] ?? "unknown"][1];
}

function drawPhone() {
  $("#to").hidden = from.value === owner;
  chat.hidden = from.value !== owner;
  text.placeholder = `Text as ${form.querySelector("input:checked + b").textContent.replace(/^(A|The) /, (word) => word.toLowerCase())}`;
  for (const sample of form.querySelectorAll("[data-for]")) sample.hidden = (sample.dataset.for === "self") !== (openChat() === owner);
  $("#texts").replaceChildren(...texts.filter((entry) => entry.chat === openChat()).map(bubble));
  drawStanding();
  toEnd($("#texts"));
}

const toEnd = (list) => (list.scrollTop = list.scrollHeight);
const marked = (words) => words.split(/(\[\w+ hidden\])/).map((part, i) => (i % 2 ? make("mark", "", part) : part));

function card({ kind, title = "", via, text, raw }) {
  if (kind === "command") return make("article", "command", make("pre", "", `$ ${title}`));
  const article = make("article", "", make("h3", "", make("span", `chip ${kind}`, kind), title, make("small", "", via)));
  if (kind === "knock") article.append(make("p", "withheld", make("span", "bars", make("i", ""), make("i", ""), make("i", "")), "The words stay behind the gate."));
  if (text) article.append(Object.assign(make("p", kind === "error" ? "muted" : "bubble", ...marked(text)), { dir: "auto" }));
  if (!raw) return article;
  const whole = make("pre", "", raw);
  article.append(kind === "request" || raw.length > 500 ? make("details", "", make("summary", "", "All that it got"), whole) : whole);
  return article;
}

function show(entry) {
  seen = entry.seq;
  if (entry.kind === "text") {
    texts.push(entry);
    if (entry.chat !== openChat()) return;
    $("#texts").append(bubble(entry));
    toEnd($("#texts"));
  } else if (entry.kind === "output") {
    [...document.querySelectorAll("#feed .command")].at(-1)?.append(make("pre", "", ...marked(entry.text)));
  } else {
    $("#feed").append(card(entry));
  }
}

let drawn;
function drawOwnersSide(news) {
  // Drawing what has not changed would take the focus from a link.
  const now = JSON.stringify([news.standing, news.waiting]);
  if (now === drawn) return false;
  drawn = now;
  standing = news.standing;
  drawStanding();
  $("#waiting").replaceChildren(...news.waiting.map(({ title, url }) => {
    const { pathname, search } = new URL(url);
    const link = Object.assign(make("a", "button primary", "Decide"), { href: pathname + search, target: "owner" });
    return make("div", "banner", make("p", "", make("b", "", "Waiting for the owner: "), title), link);
  }));
  return true;
}

async function follow() {
  await signIn();
  for (let reached = true; ; ) {
    const news = await call(`news?after=${seen}`).catch(complain);
    if (news) {
      if (!reached) complain();
      news.entries.forEach(show);
      if (drawOwnersSide(news) || news.entries.length) toEnd($("#feed"));
    }
    reached = Boolean(news);
    await new Promise((resolve) => setTimeout(resolve, reached ? 200 : 3000));
  }
}

function complain(error) {
  const textContent = error?.message ?? "";
  // Setting the same words again would have them read out again.
  if (textContent !== $("#trouble").textContent) Object.assign($("#trouble"), { hidden: !error, textContent });
}

async function send(words) {
  try {
    await call("text", { from: from.value, chat: openChat(), text: words });
    complain();
  } catch (error) {
    complain(error);
    text.value ||= words;
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send(text.value);
  text.value = "";
});
form.addEventListener("change", ({ target }) => target === text || drawPhone());
$(".samples").addEventListener("click", ({ target }) => target.value && send(target.value));
// A new demo on the same port differs only in its key.
addEventListener("hashchange", () => location.reload());
drawPhone();
follow().catch(complain);
