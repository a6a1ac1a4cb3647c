import { cellGrid, columnsFor } from "./cells.js";
import {
  counted,
  describeProcess,
  faint,
  firstFew,
  groupBy,
  html,
  key,
  placeholder,
} from "./dom.js";
import { isJoining, stuckRanks } from "./worlds.js";

// Adds each worker's tone, and its place in a world if it has one.
function placeWorkers({ workers, worlds }) {
  const seats = new Map();
  for (const world of worlds.filter((world) => !isJoining(world))) {
    const stuck = stuckRanks(world);
    world.members.forEach((process, rank) =>
      seats.set(describeProcess(process), {
        seat: `rank ${rank} of ${world.name}`,
        stuck: stuck.has(rank),
      }),
    );
  }
  return workers.map(({ process, busy }) => {
    const { seat = busy ? "busy" : "idle", stuck } = seats.get(describeProcess(process)) ?? {};
    return { process, seat, tone: stuck ? "bad" : busy ? "active" : "idle" };
  });
}

const workerGrid = (workers, columns) =>
  cellGrid({
    count: workers.length,
    columns,
    width: 16,
    height: 16,
    tone: (i) => workers[i].tone,
    describe: (i) => `${describeProcess(workers[i].process)}\n${workers[i].seat}`,
  });

function hostCard([host, workers]) {
  const gpus = workers.filter(({ process }) => process.device === "DEVICE_KIND_CUDA").length;
  const cpus = workers.length - gpus;
  const { zone, rack } = workers[0].process;
  return html(
    "article",
    "card",
    html("h3", "", host),
    workerGrid(workers, 8),
    faint(gpus && counted(gpus, "GPU"), cpus && counted(cpus, "CPU worker"), zone, rack),
  );
}

export function workersSection(status, matches) {
  const workers = placeWorkers(status).filter(({ process }) =>
    [process.host, process.rack, process.zone].some(matches),
  );
  if (workers.length === 0) return [placeholder("No workers")];
  const isStuck = ([, ofHost]) => ofHost.some(({ tone }) => tone === "bad");
  const hosts = [...groupBy(workers, ({ process }) => process.host)].sort(
    (a, b) => isStuck(b) - isStuck(a),
  );
  const [shown, more] = firstFew("hosts", hosts, 16);
  return [
    more && html("div", "card", workerGrid(workers, columnsFor(workers.length))),
    html("div", "hosts", shown.map(hostCard)),
    html(
      "div",
      "row",
      key("active", "busy"),
      key("idle", "idle"),
      key("bad", "stuck"),
      html("span", "last", more),
    ),
  ];
}
