// Names come from the app, so they reach the page only as text nodes.
const ROWS_SHOWN = 25;
const ANSWERS_SHOWN = 30;

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function bytes(size) {
  if (size < 0) return `−${bytes(-size)}`;
  if (size < 1e3) return `${size} B`;
  return size < 999500 ? `${(size / 1e3).toPrecision(3)} kB` : `${(size / 1e6).toFixed(2)} MB`;
}

function unpack(id) {
  const packed = Uint8Array.from(atob(byId(id).textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate-raw"))).json();
}

function showTotals({ app, before, after, shares }) {
  document.title = byId("title").textContent = `${app}, shrunk`;
  byId("shares").textContent =
    `${percent(shares.removed)} of the code was removed. ` +
    `Of the rest, ${percent(shares.optimised)} was optimised and ${percent(shares.renamed)} renamed.`;
  const totals = [["File", "file_bytes", bytes], ["Dex", "dex_bytes", bytes], ["Classes", "classes", count],
    ["Methods", "methods", count], ["Fields", "fields", count]];
  for (const [name, key, show] of totals) {
    const change = (after[key] - before[key]) / Math.max(before[key], 1);
    const headline = element("strong", {}, (change > 0 ? "+" : "−") + percent(Math.abs(change)));
    byId("totals").append(element("div", {}, name, headline, `${show(before[key])} → ${show(after[key])}`));
  }
}

function packageTree(packages) {
  const branch = (name) => ({ name, before: 0, after: 0, children: new Map() });
  const root = branch("all");
  for (const { name, before, after } of packages) {
    let node = root;
    // A box for all of `com` or `org` would say nothing, so such a domain stays joined to the next part.
    const parts = name.match(/^[a-z]{2,3}\.[^.]+|[^.]+/g) ?? [];
    for (const part of [...parts, "(classes)", null]) {
      node.before += before;
      node.after += after;
      if (part === null) break;
      if (!node.children.has(part)) node.children.set(part, branch(part));
      node = node.children.get(part);
    }
  }
  return root;
}

// A package that holds only one other is shown as one box with it.
function boxesOf(node) {
  return [...node.children.values()].map((child) => {
    while (child.children.size === 1) {
      const [only] = child.children.values();
      child = { ...only, name: only.children.size ? `${child.name}.${only.name}` : child.name };
    }
    return child;
  });
}

// The squarified layout: rows along the shorter side, each as long as its boxes get squarer. Sizes descend.
function squarify(sizes, width, height) {
  const scale = (width * height) / sizes.reduce((a, b) => a + b, 0);
  const areas = sizes.map((size) => size * scale);
  const boxes = [];
  for (let x = 0, y = 0, start = 0; start < areas.length; ) {
    const [wide, side] = [width - x >= height - y, Math.min(width - x, height - y)];
    const worst = (sum, last) => Math.max((side / sum) ** 2 * areas[start], (sum / side) ** 2 / areas[last]);
    let [end, sum] = [start + 1, areas[start]];
    while (end < areas.length && worst(sum + areas[end], end) <= worst(sum, end - 1)) sum += areas[end++];
    const depth = sum / side;
    for (let along = 0; start < end; along += areas[start++] / depth) {
      const length = areas[start] / depth;
      boxes.push(wide ? [x, y + along, depth, length] : [x + along, y, length, depth]);
    }
    [x, y] = wide ? [x + depth, y] : [x, y + depth];
  }
  return boxes;
}

function showTreemap(trail) {
  const [map, side] = [byId("treemap"), byId("side").querySelector(":checked").value];
  byId("side").onchange = window.onresize = () => showTreemap(trail);
  const step = (node, depth) => element("button", { onclick: () => showTreemap(trail.slice(0, depth + 1)) }, node.name);
  byId("trail").replaceChildren(...trail.map(step));
  const nodes = boxesOf(trail.at(-1)).filter((node) => node[side] > 0).sort((a, b) => b[side] - a[side]);
  map.replaceChildren();
  squarify(nodes.map((node) => node[side]), map.clientWidth, map.clientHeight).forEach(([x, y, width, height], n) => {
    const node = nodes[n];
    const sizes = `${bytes(node.before)} → ${bytes(node.after)}`;
    const labels = [element("b", {}, node.name), element("span", {}, sizes)];
    const open = { title: `${node.name}: ${sizes}`, disabled: !node.children.size, onclick: () => showTreemap([...trail, node]) };
    const box = element("button", open, ...labels.slice(0, width < 36 ? 0 : (height - 6) / 19));
    box.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px;--remains:${percent(node.after / node[side])}`;
    map.append(box);
  });
}

function chain({ texts, verbs, causes, steps_back, names }, link) {
  const lines = [];
  for (let left = names.length; left > 0; left--, link -= steps_back[link]) {
    lines.push(`${names[link]} ${texts[verbs[link]]}`, texts[causes[link]]);
    if (!steps_back[link]) break;
  }
  return element("ol", {}, ...lines.filter(Boolean).map((line) => element("li", {}, line)));
}

// Each name with its link, or null if it was removed. A method that can run is explained by that.
function searchIndex(reasons) {
  const { texts, classes, members, verbs, removed } = reasons;
  reasons.names = classes.map((owner, n) => [texts[owner], texts[members[n]]].filter(Boolean).join("."));
  const links = new Map(removed.map((name) => [texts[name], null]));
  reasons.names.forEach((name, n) => (!links.has(name) || texts[verbs[n]] === "can run") && links.set(name, n));
  return { reasons, entries: [...links].map(([name, link]) => ({ name, link, folded: name.toLowerCase() })) };
}

let index;
async function answer() {
  const { reasons, entries } = await (index ??= unpack("reasons-data").then(searchIndex));
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = words.length ? entries.filter(({ folded }) => words.every((word) => folded.includes(word))) : [];
  found.sort((a, b) => a.name.length - b.name.length);
  const show = ({ name, link }, n) => link === null
    ? element("div", {}, `${name} is removed`)
    : element("details", { open: n === 0 }, element("summary", {}, name), chain(reasons, link));
  const rest = found.length > ANSWERS_SHOWN ? `${count(found.length - ANSWERS_SHOWN)} more match.` : "";
  const note = words.length && !found.length ? "No class has that name, and no member that is kept." : rest;
  byId("answers").replaceChildren(...found.slice(0, ANSWERS_SHOWN).map(show), element("p", { className: "note" }, note));
}

function showTable(title, note, rows) {
  if (!rows.length) return;
  const row = (cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  const table = element("table", {}, ...rows.slice(0, ROWS_SHOWN).map(row));
  const more = element("button", { className: "note", hidden: rows.length <= ROWS_SHOWN }, `Show all ${count(rows.length)}`);
  more.onclick = () => {
    rows.slice(ROWS_SHOWN).forEach((cells) => table.append(row(cells)));
    more.remove();
  };
  byId("tables").append(element("section", {}, element("h2", {}, title), element("p", { className: "note" }, note), table, more));
}

const report = await unpack("report-data");
const costs = (list) => list.map((cost) => [bytes(cost.bytes), cost.call]);
showTotals(report);
showTreemap([packageTree(report.packages)]);
byId("search").oninput = answer;
showTable("Reflection that nothing explains", "An -explainreflection rule for one of these calls frees up to this much of the input.", costs(report.unexplained));
showTable("What keeps the most", "Bytes of the input, before optimisation. Code that several of these would keep counts for the first to reach it.", costs(report.causes));
showTable("Rules that matched nothing", "", report.unmatched_rules.map((rule) => [rule]));
showTable("What each pass saved", "Estimated dex bytes, and rewrites. Code that a pass leaves unused counts for shake, which removes it.",
  report.passes.filter((pass) => pass.rewrites).sort((a, b) => b.saved_bytes - a.saved_bytes).map((pass) => [bytes(pass.saved_bytes), count(pass.rewrites), pass.name]));
showTable("Sunk allocations", "Objects that are no longer made, or only on the paths where they escape.",
  report.sunk_allocations.map(({ type, method, file, line }) => [`${type} at ${method}(${[file ?? "Unknown Source", line].filter(Boolean).join(":")})`]));
showTable("Warnings", "", report.warnings.map((warning) => [warning]));
