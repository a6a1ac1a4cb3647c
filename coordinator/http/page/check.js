// The last `muster check`: each rank's memory and links, and each axis's collectives.
import { cellGrid, columnsFor } from "./cells.js";
import { badge, counted, describeProcess, enumName, faint, firstFew, groupBy } from "./dom.js";
import { html, key, note, placeholder, rounded } from "./dom.js";

const heat = (share) => `heat${Math.min(Math.floor(5 * share) || 0, 4)}`;
const gigabytes = (bytes) => rounded(bytes / 1e9, 3);
const kindOf = ({ kind }) => enumName(kind, "KIND_");

function speedRow({ axis, peers, bytesPerSecond, shares }, members, blamed) {
  const part = (rank) => (axis ? [rank, peers[rank]].sort((a, b) => a - b) : [rank]);
  const name = (rank) => `rank ${rank}: ${describeProcess(members[rank])}`;
  const grid = cellGrid({
    count: shares.length,
    columns: columnsFor(shares.length),
    height: 26,
    tone: (rank) => (blamed.has(String(part(rank))) ? "bad" : heat(shares[rank])),
    label: (rank) => rounded(bytesPerSecond[rank] / 1e9, 2),
    describe: (rank) =>
      [
        ...part(rank).map(name),
        `${gigabytes(bytesPerSecond[rank])} GB/s, ${Math.round(100 * shares[rank])}% of usual`,
      ].join("\n"),
  });
  return [faint(axis ? `${axis} links` : "memory"), grid];
}

function bandwidthTable(timings) {
  const timed = timings.filter(({ bytes, groupSize }) => bytes > 0 && groupSize > 1);
  const axes = [...groupBy(timed, ({ axis }) => axis)];
  const best = Math.max(...timed.map(({ busBandwidth }) => busBandwidth));
  const cell = ({ busBandwidth }) => html("td", heat(busBandwidth / best), gigabytes(busBandwidth));
  return (
    axes.length > 0 &&
    html(
      "table",
      "",
      html(
        "tr",
        "",
        ["bus GB/s", ...axes[0][1].map(kindOf)].map((name) => html("th", "", name)),
      ),
      axes.map(([axis, row]) => html("tr", "", html("th", "", axis), row.map(cell))),
    )
  );
}

export function checkSection(check) {
  if (!check) return [placeholder("No check has run. Run: muster check")];
  const { mesh, members, report } = check.result;
  const blamed = new Set(report.findings.map(({ ranks }) => String(ranks)));
  const [findings, more] = firstFew("findings", report.findings, 3);
  const verdict =
    blamed.size > 0
      ? badge("bad", counted(report.findings.length, "finding"))
      : badge("good", "healthy");
  const facts = faint(
    `${counted(report.verified, "result")} compared`,
    new Date(1000 * check.endSeconds).toLocaleString(),
  );
  const hostsOf = (ranks) =>
    ranks.map((rank) => `rank ${rank} on ${members[rank].host}`).join(" and ");
  const scale = [0, 0.2, 0.4, 0.6, 0.8].map((share) => key(heat(share), `${100 * share}%+`));
  return [
    html(
      "article",
      "card",
      html("div", "row", html("h3", "", `Mesh ${mesh}`), verdict, html("span", "last", facts)),
      html(
        "div",
        "heat",
        report.speeds.flatMap((row) => speedRow(row, members, blamed)),
      ),
      html("div", "row", faint("GB/s by rank, shaded against the usual speed:"), scale),
      findings.map((finding) =>
        note("bad", `${kindOf(finding)}, ${hostsOf(finding.ranks)}: ${finding.detail}`),
      ),
      more,
      bandwidthTable(report.timings),
    ),
  ];
}
