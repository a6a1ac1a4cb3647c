// Asks the coordinator for its overview, again and again, and redraws the sections that changed.
import { checkSection } from "./check.js";
import { counted, faint, html, note, noun, placeholder, renew, whole } from "./dom.js";
import { chooseJobs, jobsSection, stateOf } from "./jobs.js";
import { workersSection } from "./workers.js";
import { stuckRanks, worldsSection } from "./worlds.js";

const SHORTEST_PAUSE_MS = 1000;
const PATIENCE_MS = 15000;

const filter = document.getElementById("filter");
const matches = (text) => text.toLowerCase().includes(filter.value.trim().toLowerCase());

let overview;
let histories = new Map(); // By job, for those in view.

async function get(path) {
  // Leaves out a password in the page's address, which fetch would refuse.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function loadHistories() {
  const [jobs] = chooseJobs(overview.status.jobs, matches);
  const load = async (job) => {
    const version = JSON.stringify(job);
    const known = histories.get(job.id);
    return [
      job.id,
      known?.version === version ? known : { version, history: await get(`history?${job.id}`) },
    ];
  };
  histories = new Map(await Promise.all(jobs.map(load)));
}

function summary({ status: { workers, worlds, jobs, stateError }, counts }) {
  const tile = (number, forms, rest = "", tone = "") =>
    html(
      "div",
      `card ${number > 0 ? tone : ""}`,
      html("strong", "", whole(number)),
      faint(`${noun(number, ...forms)} ${rest}`),
    );
  const inState = (state) => jobs.filter((job) => stateOf(job) === state).length;
  const hosts = new Set(workers.map(({ process }) => process.host));
  const stuck = worlds.reduce((sum, world) => sum + stuckRanks(world).size, 0);
  const ofWorlds = [tile(worlds.length, ["world"]), tile(stuck, ["rank"], "stuck", "bad")];
  if (!counts) return ofWorlds;
  return [
    tile(workers.length, ["worker"], `on ${counted(hosts.size, "host")}`),
    tile(workers.filter(({ busy }) => !busy).length, ["worker"], "idle"),
    tile(
      inState("running") + inState("recovering"),
      ["job"],
      `running, ${whole(inState("queued"))} queued`,
    ),
    tile(counts.recoveries, ["recovery", "recoveries"], "since the start", "warning"),
    ...ofWorlds,
    stateError && note("bad", stateError),
  ];
}

function draw(force = false) {
  const { status, check, counts } = overview;
  const show = (id, children) => renew(document.getElementById(id), children, force);
  const section = (id, title, children) => show(id, [html("h2", "", title), ...children]);
  const ifAllowed = (build) =>
    counts ? build() : [placeholder("This token sees only its own worlds")];
  show("summary", summary(overview));
  section(
    "jobs",
    "Jobs",
    ifAllowed(() => jobsSection(chooseJobs(status.jobs, matches), histories)),
  );
  section("worlds", "Meshes", worldsSection(status.worlds, matches));
  section(
    "workers",
    "Workers",
    ifAllowed(() => workersSection(status, matches)),
  );
  section(
    "check",
    "Last check",
    ifAllowed(() => checkSection(check)),
  );
}

function showConnection(tone, text) {
  const connection = document.getElementById("connection");
  connection.className = `badge ${tone}`;
  if (connection.textContent !== text) connection.textContent = text;
  document.body.classList.toggle("stale", tone === "bad");
}

async function refresh() {
  const start = performance.now();
  try {
    if (!document.hidden || !overview) {
      overview = await get("overview");
      await loadHistories();
      draw();
      showConnection("good", "live");
    }
  } catch (error) {
    showConnection("bad", `not live: ${error.message}`);
  }
  // A large cluster is asked about less often.
  const pause = Math.min(Math.max(5 * (performance.now() - start), SHORTEST_PAUSE_MS), PATIENCE_MS);
  setTimeout(refresh, pause);
}

const redraw = () => overview && draw(true);
filter.addEventListener("input", redraw);
document.addEventListener("viewchange", redraw);
refresh();
