// Live updates and two conveniences. Every page works without this file.

const main = document.querySelector("main");
const PULSE_SECONDS = 60;

// After a refusal the bar shows the form's address. The page's own goes there instead, for a reload or an update.
if (document.body.dataset.address) {
  for (const name of ["href", "action", "formaction", "src", "data-pulse"]) {
    for (const element of document.querySelectorAll(`[${name}]:not([href^="#"], [href=""], link, script)`)) {
      element.setAttribute(name, new URL(element.getAttribute(name), location.href));
    }
  }
  history.replaceState(null, "", document.body.dataset.address);
}

// Changes only what differs, so that the focus, a selection, typed text, a refusal and open details stay.
function morph(old, next) {
  if (old.isEqualNode(next) || old.matches?.("[data-refused]")) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = next.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const spare = [...old.childNodes];
  const wanted = [...next.childNodes].map((child) => {
    const at = spare.findIndex((other) => other.nodeName === child.nodeName && other.id === child.id);
    if (at < 0) return child;
    morph(spare[at], child);
    return spare.splice(at, 1)[0];
  });
  spare.forEach((child) => child.remove());
  wanted.forEach((child, at) => old.childNodes[at] === child || old.insertBefore(child, old.childNodes[at] ?? null));
}

// Returns the id of the notice to show, if the page is out of date.
async function ask() {
  const live = main.dataset.refresh;
  const response = await fetch(live ? location.href : document.body.dataset.pulse);
  if (!response.ok) return response.status === 401 ? "signed-out" : "unanswered";
  if (!live) return;
  const next = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  next.querySelectorAll("noscript").forEach((element) => element.remove());
  const focused = document.activeElement;
  morph(main, next);
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

async function follow() {
  for (let took = 0; ; ) {
    // A page that is slow to make is asked for less often.
    const pause = Math.max(1000 * (main.dataset.refresh || PULSE_SECONDS), Math.min(5 * took, 30_000));
    await new Promise((resolve) => setTimeout(resolve, pause));
    // A hidden tab asks nothing, so it does not keep a local cluster from exiting.
    if (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
    const started = performance.now();
    const trouble = await ask().catch(() => "unanswered");
    for (const notice of document.getElementById("away").children) notice.hidden = notice.id !== trouble;
    took = performance.now() - started;
  }
}

if (document.body.dataset.pulse) follow();

// An approval that waits for its check.
const waiting = document.querySelector("form[data-repeat]");
if (waiting) setTimeout(() => waiting.requestSubmit(), 1500);

if (navigator.clipboard) document.documentElement.classList.add("can-copy");
addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  await navigator.clipboard.writeText(target.previousElementSibling.textContent);
  target.textContent = "Copied";
});
