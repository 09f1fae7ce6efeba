// Refreshes the feed page by polling. The server renders the HTML, and gets one request at a time.
const REFRESH_MS = 2000;
const TYPING_MS = 250;
const PATIENCE_MS = 20000;

const byId = (id) => document.getElementById(id);
const filters = byId("filters");
let isPaused = false;
let pointedAt = -Infinity;
let timer;
let request;

// Rows must not move while somebody reads them, or is about to click one.
function isBeingRead() {
  const rows = byId("rows");
  const selection = getSelection();
  return (
    rows.querySelector(":focus") !== null ||
    rows.getBoundingClientRect().top < 0 ||
    performance.now() - pointedAt < REFRESH_MS ||
    (!selection.isCollapsed && rows.contains(selection.anchorNode))
  );
}

function replace(fresh) {
  const old = byId(fresh.id);
  if (old.isEqualNode(fresh)) return;
  const focused = old.querySelector("a:focus")?.href;
  old.replaceChildren(...fresh.childNodes);
  Object.assign(old.dataset, fresh.dataset);
  [...old.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

// A deleted filing leaves even while the rows hold still. Says whether any has left.
async function dropDeleted(deletions, signal) {
  const rows = byId("rows");
  if (rows.dataset.deletions === deletions) return false;
  const links = new Map([...rows.querySelectorAll(".row a")].map((link) => [new URL(link.href).searchParams.get("id"), link]));
  const body = new URLSearchParams([...links.keys()].map((id, at) => [at, id]));
  const deleted = await (await fetch("/deleted", { method: "POST", body, signal })).json();
  deleted.forEach((id) => links.get(id)?.closest(".row").remove());
  rows.dataset.deletions = deletions;
  return deleted.length > 0;
}

async function show(html, isAskedFor, signal) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const [figures, summary, rows, mix] = ["figures", "summary", "rows", "mix"].map((id) => page.getElementById(id));
  const holdsRows = !isAskedFor && (isPaused || isBeingRead());
  const hasLostRows = holdsRows && (await dropDeleted(rows.dataset.deletions, signal));
  const shownKeys = byId("rows").dataset.keys.split(" ");
  byId("catch-up").hidden = !holdsRows || rows.dataset.keys.split(" ").every((key) => !key || shownKeys.includes(key));
  if (isAskedFor) byId("announcement").textContent = (rows.querySelector(".notice") ?? summary.firstElementChild).textContent;
  replace(figures);
  if (isAskedFor || !isPaused || hasLostRows) [summary, mix].forEach(replace);
  if (!holdsRows) replace(rows);
}

async function refresh(isAskedFor = false) {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  try {
    if (!document.hidden) {
      const patient = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
      const response = await fetch(`/live${location.search}`, { signal: patient });
      if (response.status === 401) return location.reload();
      await show(await response.text(), isAskedFor, patient);
      byId("offline").hidden = true;
    }
  } catch {
    if (signal.aborted) return;
    byId("offline").hidden = false;
  }
  timer = setTimeout(refresh, REFRESH_MS, isAskedFor && !byId("offline").hidden);
}

function applyFilters(delay) {
  const query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value.trim()));
  clearTimeout(timer);
  request?.abort();
  timer = setTimeout(() => {
    history.replaceState(null, "", query.size ? `/?${query}` : "/");
    refresh(true);
  }, delay);
}

filters.addEventListener("input", () => applyFilters(TYPING_MS));
filters.addEventListener("submit", (event) => {
  event.preventDefault();
  applyFilters(0);
});
byId("rows").addEventListener("pointermove", () => (pointedAt = performance.now()));
byId("catch-up").addEventListener("click", () => {
  byId("rows").focus({ preventScroll: true });
  scrollTo(0, 0);
  refresh(true);
});
byId("pause").addEventListener("click", (event) => {
  isPaused = !isPaused;
  event.target.textContent = isPaused ? "Resume" : "Pause";
  if (!isPaused) refresh(true);
});
document.addEventListener("visibilitychange", () => refresh());
document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const links = [...byId("rows").querySelectorAll(".row a")];
  const step = { j: 1, k: -1 }[event.key];
  const target = event.key === "/" ? filters.elements.q : step && links[links.indexOf(event.target) + step];
  if (!target) return;
  event.preventDefault();
  target.focus();
});

byId("apply").hidden = true;
byId("pause").hidden = false;
timer = setTimeout(refresh, REFRESH_MS);
