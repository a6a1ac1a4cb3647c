// Loss curves: a chart for each metric, with a line for each set of rows.
import { groupBy, html, key, rounded, svg, whole, withTooltip } from "./dom.js";

const [WIDTH, HEIGHT] = [300, 112];
const [LEFT, RIGHT, TOP, BOTTOM] = [40, WIDTH - 2, 8, HEIGHT - 16];

function toLine({ metric, rounds, values }) {
  const [, set = "valid", name] = metric.match(/^(?:(training|valid_\d+)\.)?(.*)$/s);
  // NaN and the infinities come as strings.
  const points = rounds.map((round, i) => ({ round, value: values[i] }));
  return { set, name, points: points.filter(({ value }) => Number.isFinite(value)) };
}

function chart(name, lines, recoveries) {
  const points = lines.flatMap((line) => line.points);
  const values = points.map(({ value }) => value);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const end = Math.max(...[...points, ...recoveries].map(({ round }) => round), 1);
  const x = (round) => LEFT + ((RIGHT - LEFT) * round) / end;
  const y = (value) => BOTTOM - (BOTTOM - TOP) * (high > low ? (value - low) / (high - low) : 0.5);
  const tone = (i) => `series${i % 4}`;
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const trace = (line) =>
    `M${line.points.map(({ round, value }) => `${x(round)} ${y(value)}`).join("L")}h0`;

  const picture = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${name} by round` },
    [...new Set([low, (low + high) / 2, high])].flatMap((value) => [
      svg("path", { d: `M${LEFT} ${y(value)}H${RIGHT}` }),
      label(LEFT - 5, y(value) + 3, "end", rounded(value, 3)),
    ]),
    label(LEFT, HEIGHT - 2, "start", "0"),
    label(RIGHT, HEIGHT - 2, "end", `round ${whole(end)}`),
    recoveries.map(({ round }) =>
      svg("path", { class: "recovery", d: `M${x(round)} ${TOP}V${BOTTOM}` }),
    ),
    lines.map((line, i) => svg("path", { class: `curve ${tone(i)}`, d: trace(line) })),
  );
  const describe = (pointer) =>
    lines.map((line) => {
      const { round, value } =
        line.points.find((point) => x(point.round) >= pointer.x) ?? line.points.at(-1);
      return `${line.set}, round ${whole(round)}: ${rounded(value, 6)}`;
    });
  const keys = lines.map((line, i) =>
    key(tone(i), `${line.set} ${rounded(line.points.at(-1).value, 4)}`),
  );
  return html(
    "figure",
    "",
    html("figcaption", "", name),
    withTooltip(picture, (pointer) => describe(pointer).join("\n")),
    html("div", "row", keys),
  );
}

export function charts({ curves, recoveries }) {
  const lines = curves.map(toLine).filter((line) => line.points.length > 0);
  const figures = [...groupBy(lines, (line) => line.name)].map(([name, same]) =>
    chart(name, same, recoveries),
  );
  return figures.length > 0 && html("div", "charts", figures);
}
