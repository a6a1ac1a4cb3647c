// The parts that every section is made of. A string only ever becomes a text node.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const html = (tag, classes, ...children) =>
  fill(document.createElement(tag), { class: classes }, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const faint = (...parts) => html("span", "faint", parts.filter(Boolean).join(" · "));
export const badge = (tone, text) => html("span", `badge ${tone}`, text);
export const note = (tone, text) => html("p", `note ${tone}`, text);
export const key = (tone, text) => html("span", `key faint ${tone}`, text);
export const placeholder = (text) => html("p", "card faint", text);

export function button(text, act) {
  const node = html("button", "", text);
  node.addEventListener("click", () => {
    act();
    document.dispatchEvent(new Event("viewchange"));
  });
  return node;
}

const limits = new Map();

// The first few of a list, and a button that asks for more of them.
export function firstFew(list, items, usual) {
  const limit = limits.get(list) ?? usual;
  const label = `Show more (${whole(items.length - limit)} hidden)`;
  const more = items.length > limit && button(label, () => limits.set(list, 3 * limit));
  return [items.slice(0, limit), more];
}

const describers = new WeakMap();

// `describe` takes a point in the picture's own units, and returns a text or nothing.
export function withTooltip(picture, describe) {
  describers.set(picture, describe);
  return picture;
}

document.addEventListener("pointermove", ({ target, clientX, clientY }) => {
  const picture = target.closest("svg");
  const point = new DOMPoint(clientX, clientY);
  const text = describers.get(picture)?.(point.matrixTransform(picture.getScreenCTM().inverse()));
  const tooltip = document.getElementById("tooltip");
  tooltip.hidden = !text;
  tooltip.textContent = text;
  tooltip.style.left = `${Math.min(clientX + 12, innerWidth - 340)}px`;
  tooltip.style.top = `${Math.min(clientY + 16, innerHeight - tooltip.offsetHeight)}px`;
});

// Gives a section new children. It keeps the old ones if they look the same and, unless forced,
// while the reader is clicking or has selected text there.
export function renew(section, children, force) {
  const next = fill(section.cloneNode(), {}, children);
  const selection = getSelection();
  const selected = !selection.isCollapsed && section.contains(selection.anchorNode);
  if (section.isEqualNode(next)) {
    const pictures = next.querySelectorAll("svg");
    section
      .querySelectorAll("svg")
      .forEach((old, i) => withTooltip(old, describers.get(pictures[i])));
  } else if (force || !(selected || section.matches(":active"))) {
    const focused = [...section.querySelectorAll("button")].indexOf(document.activeElement);
    section.replaceWith(next);
    next.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
  }
}

export const whole = (number) => Number(number).toLocaleString("en");
export const rounded = (number, digits) => String(Number(Number(number).toPrecision(digits)));
export const noun = (number, one, many = `${one}s`) => (Number(number) === 1 ? one : many);
export const counted = (number, ...forms) => `${whole(number)} ${noun(number, ...forms)}`;

export function duration(seconds) {
  if (seconds < 100) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${rounded(seconds / 3600, 2)} h`;
}

// "JOB_STATE_RUNNING" with "JOB_STATE_" is "running".
export const enumName = (value, prefix) =>
  String(value).replace(prefix, "").toLowerCase().replaceAll("_", "-");

export const describeProcess = ({ host, pid, device, deviceIndex }) =>
  `${host}, ${device === "DEVICE_KIND_CUDA" ? `cuda:${deviceIndex}` : "cpu"}, pid ${pid}`;

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const name = keyOf(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return groups;
}
