// Each world as a grid of its ranks, coloured by group.
import { cellGrid, columnsFor } from "./cells.js";
import { badge, button, counted, describeProcess, duration, faint, firstFew } from "./dom.js";
import { groupBy, html, key, note, placeholder, whole } from "./dom.js";

const GROUP_TONES = 7;
const chosenFamily = new Map();

const expand = (list) =>
  (list?.runs ?? []).flatMap(({ first, count, step }) =>
    Array.from({ length: count }, (_, i) => first + i * step),
  );

export const isJoining = (world) => world.epoch === "0";

// The ranks that others wait for, and that wait for nothing themselves.
export const stuckRanks = (world) =>
  new Set(world.stalls.flatMap((stall) => expand(stall.missing)));

// Only a reserved world tells its mesh. For the others, evenly spaced groups give away a row's length.
function extentsOf(world) {
  if (world.mesh)
    return world.mesh
      .split(world.mesh.includes("=") ? "," : "x")
      .map((axis) => Number(axis.split("=").at(-1)));
  const strides = world.groups
    .filter(({ ranks }) => ranks.runs.length === 1 && ranks.runs[0].count > 1)
    .flatMap(
      ({
        ranks: {
          runs: [run],
        },
      }) => [run.step, run.step * run.count],
    )
    .filter((stride) => stride > 1 && stride < world.size && world.size % stride === 0);
  const row = strides.reduce((a, b) => Math.min(a, b), world.size);
  return [world.size / row, row];
}

// The last axis runs across. A tall mesh is cut into blocks that stand side by side.
function layoutOf(world) {
  const extents = extentsOf(world).filter((extent) => extent > 1);
  const [columns, below] = extents.toReversed();
  if (extents.length < 2 || columns > 2 * columnsFor(world.size))
    return { columns: columnsFor(world.size) };
  const fitting = Math.ceil(Math.sqrt(world.size / 4));
  if (extents.length === 2 || below > 2 * fitting) {
    return { columns, rows: Math.min(world.size / columns, Math.max(fitting, 4)) };
  }
  return {
    columns,
    rows: Math.min(world.size / columns, below * Math.max(Math.floor(fitting / below), 1)),
  };
}

// Groups such as tp.0 and tp.4 are one family, and the grid shows one family at a time.
function familiesOf(world) {
  const groups = world.groups.filter(({ name }) => name !== "world");
  return groupBy(groups, ({ name }) => name.replace(/\.\d+$/, ""));
}

function runningGrid(world, groups) {
  const groupOf = new Map();
  groups
    .map(({ name, ranks }) => ({ name, ranks: expand(ranks) }))
    .sort((a, b) => a.ranks[0] - b.ranks[0])
    .forEach(({ name, ranks }, i) => {
      const group = { name, tone: `group${i % GROUP_TONES}` };
      for (const rank of ranks) groupOf.set(rank, group);
    });
  const stuck = stuckRanks(world);
  const waiting = new Set(
    world.stalls.flatMap((stall) => [stall.arrived, stall.elsewhere].flatMap(expand)),
  );
  const colour = (rank) => groupOf.get(rank)?.tone ?? (groups.length === 0 ? "group0" : "idle");
  const describe = (rank) => [
    `rank ${rank}: ${world.members[rank].host ? describeProcess(world.members[rank]) : "has left"}`,
    groupOf.has(rank) && `in group ${groupOf.get(rank).name}`,
    stuck.has(rank) ? "others are waiting for it" : waiting.has(rank) && "it is waiting",
  ];
  return cellGrid({
    count: world.size,
    ...layoutOf(world),
    tone: (rank) =>
      stuck.has(rank) ? "bad" : colour(rank) + (waiting.has(rank) ? " waiting" : ""),
    label: String,
    describe: (rank) => describe(rank).filter(Boolean).join("\n"),
  });
}

// Before a world starts, its ranks are known only if its members have asked for them.
function joiningGrid(world) {
  const missing = stuckRanks(world);
  const isHere = (cell) => (missing.size > 0 ? !missing.has(cell) : cell < world.members.length);
  return cellGrid({
    count: world.size,
    columns: columnsFor(world.size),
    tone: (cell) => (isHere(cell) ? "group0" : missing.has(cell) ? "bad" : "idle"),
    label: (cell) => (missing.size > 0 ? String(cell) : ""),
    describe: (cell) => (isHere(cell) ? "has arrived" : "has not arrived"),
  });
}

function familyButton(world, family, groups, chosen) {
  const node = button(`${family}: ${counted(groups.length, "group")}`, () =>
    chosenFamily.set(world.name, family),
  );
  node.setAttribute("aria-pressed", family === chosen);
  return node;
}

function worldCard(world) {
  const families = familiesOf(world);
  const chosen = [chosenFamily.get(world.name), ...families.keys()].find((name) =>
    families.has(name),
  );
  const [offered, moreFamilies] = firstFew(`groups of ${world.name}`, [...families], 6);
  const [stalls, moreStalls] = firstFew(`stalls of ${world.name}`, world.stalls, 2);
  const facts = isJoining(world)
    ? faint(`${whole(world.members.length)} of ${counted(world.size, "member")}`)
    : faint(
        world.mesh && `mesh ${world.mesh}`,
        counted(world.size, "rank"),
        `epoch ${world.epoch}`,
      );
  const stalled = stalls.length > 0 && !isJoining(world);
  const state = isJoining(world) ? badge("warning", "joining") : stalled && badge("bad", "stalled");
  const choices = offered.map(([family, groups]) => familyButton(world, family, groups, chosen));
  return html(
    "article",
    "card",
    html("div", "row", html("h3", "", world.name), state, html("span", "last", facts)),
    isJoining(world) ? joiningGrid(world) : runningGrid(world, families.get(chosen) ?? []),
    (choices.length > 0 || stalled) &&
      html(
        "div",
        "row",
        choices,
        moreFamilies,
        stalled && [key("bad last", "stuck"), key("warning", "waiting")],
      ),
    stalls.map(({ seconds, description }) =>
      note(stalled ? "bad" : "warning", `${duration(seconds)} in ${description}`),
    ),
    moreStalls,
  );
}

export function worldsSection(worlds, matches) {
  const longestWait = (world) => world.stalls[0]?.seconds ?? 0;
  const found = worlds.filter(
    (world) => matches(world.name) || world.members.some(({ host }) => matches(host)),
  );
  const [shown, more] = firstFew(
    "worlds",
    found.sort((a, b) => longestWait(b) - longestWait(a)),
    4,
  );
  return shown.length > 0 ? [...shown.map(worldCard), more] : [placeholder("No worlds")];
}
