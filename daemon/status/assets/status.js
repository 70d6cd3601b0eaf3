// Fetches the present address again, with the token, and shows what comes back. The token stays in
// this tab's storage: a cookie would also go to every other port of the host.
"use strict";

const PAUSE_MS = 1000;
const TOKEN = "headrace-token";

const main = document.querySelector("main");
const trouble = document.getElementById("trouble");
const sources = new WeakMap(); // of each element that is shown, as the daemon sent it
let latest = 0; // only the last fetch to begin is shown
let timer;

function isInUse(element) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(element, true);
}

/** Leaves alone what has not changed, and what holds selected text. */
function update(shown, fresh) {
  const source = fresh.outerHTML;
  if (sources.get(shown) === source || isInUse(shown)) return;
  const focused = shown.contains(document.activeElement) && document.activeElement.href;
  for (const time of fresh.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], {
      dateStyle: "medium",
      timeStyle: "medium",
    });
  }
  sources.set(fresh, source);
  shown.replaceWith(fresh);
  [...fresh.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

function show(page) {
  document.title = page.title;
  update(document.getElementById("account"), page.getElementById("account"));
  const sections = [...page.querySelector("main").children];
  if (sections[0].id !== main.firstElementChild?.id) {
    main.replaceChildren(...sections.map(() => document.createElement("section")));
  }
  sections.forEach((section, index) => update(main.children[index], section));
  document.getElementById("token")?.focus();
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  let isLive = true;
  try {
    const headers = { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` };
    const response = await fetch(location.href, { headers });
    const text = await response.text();
    if (turn !== latest) return;
    if (response.status >= 500) throw new Error(response.statusText);
    if (response.status === 401) sessionStorage.removeItem(TOKEN);
    const page = new DOMParser().parseFromString(text, "text/html");
    isLive = page.querySelector("main").dataset.live === "true";
    show(page);
    trouble.textContent = "";
  } catch {
    trouble.textContent = "The daemon does not answer; trying again.";
  }
  if (isLive && turn === latest) timer = setTimeout(refreshWhenSeen, PAUSE_MS);
}

function refreshWhenSeen() {
  if (!document.hidden) refresh();
  else timer = setTimeout(refreshWhenSeen, PAUSE_MS);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const field = document.getElementById("token");
  // A header could not hold other characters, and no token has them.
  sessionStorage.setItem(TOKEN, field.value.trim().replace(/[^ -~]/g, "?"));
  field.value = "";
  refresh();
});

document.addEventListener("click", (event) => {
  if (event.target.id !== "sign-out") return;
  sessionStorage.removeItem(TOKEN);
  location.reload();
});

// The browser may keep a page that it has left, jobs and all, past the signing out.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// The form is there only if the daemon finds this connection fit for a token.
if (document.getElementById("sign-in") && sessionStorage.getItem(TOKEN) !== null) {
  main.replaceChildren();
  refresh();
} else {
  document.getElementById("token")?.focus();
}
