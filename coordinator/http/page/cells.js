// A grid of cells. All cells of a tone are one path, so thousands cost little more than a few.
import { groupBy, svg, withTooltip } from "./dom.js";

const MOST_CELLS = 1 << 16;
const MOST_LABELLED = 128;
const BLOCK_GAP = 0.4;

// Cells fill rows of `columns`. After `rows` of those, another block starts to the right.
// `tone`, `label` and `describe` take a cell's number.
export function cellGrid({ count, columns, rows, width = 38, height = 30, tone, label, describe }) {
  count = Math.min(count, MOST_CELLS);
  rows ??= Math.ceil(count / columns);
  const labelled = label && count <= MOST_LABELLED;
  if (count > MOST_LABELLED) width = height = 12;
  const gap = labelled ? 4 : 2;
  const blockCells = rows * columns;
  const blockWidth = (columns + BLOCK_GAP) * width;
  const left = (cell) => Math.floor(cell / blockCells) * blockWidth + (cell % columns) * width;
  const top = (cell) => Math.floor((cell % blockCells) / columns) * height;
  const square = (cell) =>
    `M${left(cell) + gap / 2} ${top(cell) + gap / 2}h${width - gap}v${height - gap}H${left(cell) + gap / 2}z`;
  const caption = (cell) =>
    svg(
      "text",
      { x: left(cell) + width / 2, y: top(cell) + height / 2, class: tone(cell) },
      label(cell),
    );

  const cells = Array.from({ length: count }, (_, cell) => cell);
  // Drawn last, and with an outline, a bad cell shows even among thousands.
  const byTone = [...groupBy(cells, tone)].sort(([a], [b]) => (a === "bad") - (b === "bad"));
  const across = Math.ceil(count / blockCells) * blockWidth - BLOCK_GAP * width;
  const picture = svg(
    "svg",
    { class: "cells", width: across, viewBox: `0 0 ${across} ${rows * height}` },
    byTone.map(([name, same]) => svg("path", { class: name, d: same.map(square).join("") })),
    labelled ? cells.map(caption) : [],
  );
  return withTooltip(picture, ({ x, y }) => {
    const column = Math.floor((x % blockWidth) / width);
    const cell =
      Math.floor(x / blockWidth) * blockCells + Math.floor(y / height) * columns + column;
    return column < columns && cell >= 0 && cell < count ? describe(cell) : "";
  });
}

// For cells that have no shape of their own.
export const columnsFor = (count) =>
  count <= 16 ? count : count <= MOST_LABELLED ? 16 : 8 * Math.ceil(Math.sqrt(count) / 4);
