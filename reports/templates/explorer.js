// The function table and the flame graph. Their data is gzipped JSON in base64 (see html/explorer.rs),
// and reaches the page only as text nodes and attribute values, so no name is ever read as markup.

const ROWS_AT_ONCE = 50;
const FRAME_HEIGHT = 18;
const NARROWEST_FRAME = 0.002;

const NO_LISTING = "This page holds no disassembly of it. jitscope annotate shows it, or says why it cannot.";

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const data = await unpack(byId("data").textContent);
const percent = (share) => (share > 0 && share < 0.00005 ? "<0.01%" : `${(share * 100).toFixed(2)}%`);

function figure({ values, whole }, index) {
  if (values[index] === null) return "–";
  return whole ? percent(values[index] / whole) : values[index].toLocaleString("en-US");
}

// ---- The function table ----

const columns = [
  { title: "function", values: data.names, words: true },
  { title: "tier", values: data.tiers, words: true },
  ...data.columns,
];
const order = data.names.map((_, index) => index);
let searchable;
let shown = ROWS_AT_ONCE;

function sortBy(column, heading) {
  const first = column.words ? "ascending" : "descending";
  const direction = heading.ariaSort === first ? (column.words ? "descending" : "ascending") : first;
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = direction;
  const sign = direction === "ascending" ? 1 : -1;
  const keys = column.values.map((value) => (column.words ? value.toLowerCase() : (value ?? -1)));
  order.sort((a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : a - b));
  drawTable();
}

function drawTable() {
  const query = byId("search").value.toLowerCase();
  if (query) searchable ??= data.names.map((name, index) => `${name}\n${columns[1].values[index]}`.toLowerCase());
  const matches = query ? order.filter((index) => searchable[index].includes(query)) : order;
  byId("table").tBodies[0].replaceChildren(...matches.slice(0, shown).map(functionRow));
  byId("matches").textContent = `${matches.length.toLocaleString("en-US")} of ${order.length.toLocaleString("en-US")}`;
  byId("more").hidden = matches.length <= shown;
}

function functionRow(index) {
  const cells = columns.map((column) =>
    column.words
      ? element("td", { title: column.values[index] }, column.values[index])
      : element("td", { className: "number" }, figure(column, index)),
  );
  const row = element("tr", { className: "function", tabIndex: 0, ariaExpanded: "false" }, ...cells);
  row.dataset.index = index;
  row.onclick = () => {
    const open = row.ariaExpanded === "true";
    row.ariaExpanded = String(!open);
    if (open) row.nextSibling.remove();
    else row.after(element("tr", { className: "detail" }, element("td", { colSpan: columns.length }, ...detail(index))));
  };
  row.onkeydown = (event) => event.key === "Enter" && row.click();
  return row;
}

function detail(index) {
  const parts = [element("h3", {}, data.names[index])];
  if (data.callers[index].length) parts.push(element("h3", {}, "Called by"));
  for (const [caller, share] of data.callers[index]) {
    const link = element("button", { className: "link", onclick: () => reveal(caller) }, data.names[caller]);
    parts.push(element("div", {}, `${share}% `, link));
  }
  const listing = data.listings[index];
  if (!listing) return [...parts, element("p", { className: "faint" }, NO_LISTING)];
  const cell = (tag) => (text, column) => element(tag, { className: column < listing.titles.length - 1 ? "number" : "" }, text);
  const rows = listing.rows.map(([className, ...cells]) => element("tr", { className }, ...cells.map(cell("td"))));
  const table = element("table", {}, element("tr", {}, ...listing.titles.map(cell("th"))), ...rows);
  return [...parts, element("p", { className: "faint" }, listing.note), element("div", { className: "listing" }, table)];
}

function reveal(index) {
  byId("search").value = data.names[index];
  order.unshift(...order.splice(order.indexOf(index), 1));
  drawTable();
  byId("table").tBodies[0].rows[0].click();
  byId("functions").scrollIntoView();
}

for (const column of columns) {
  const heading = element("th", { className: column.words ? "" : "number" });
  heading.append(element("button", { className: "link", onclick: () => sortBy(column, heading) }, column.title));
  byId("table").tHead.rows[0].append(heading);
}
byId("search").oninput = () => ((shown = ROWS_AT_ONCE), drawTable());
byId("more").onclick = () => ((shown *= 4), drawTable());
byId("table-source").textContent = data.source;
drawTable();

// ---- The flame graph. Node 0 is the root, and a parent comes before its children. ----

const { parents, functions, weights } = data.flame;
const children = parents.map(() => []);
parents.forEach((parent, node) => node && children[parent].push(node));
let zoomed = 0;

function drawFlame() {
  const { totals, source } = weights[byId("weight").selectedIndex];
  if (!totals[zoomed]) zoomed = 0;
  const frames = document.createDocumentFragment();
  function draw(node, depth, left, width) {
    const name = node ? data.names[functions[node]] : "all";
    const frame = element("div", { title: `${name}\n${percent(totals[node] / totals[0])}` }, width > 0.02 ? name : "");
    frame.className = node ? data.kinds[functions[node]] : "unknown";
    frame.style.cssText = `top:${depth * FRAME_HEIGHT}px;left:${left * 100}%;width:${width * 100}%`;
    frame.onclick = () => (node && node === zoomed ? reveal(functions[node]) : ((zoomed = node), drawFlame()));
    frames.append(frame);
  }
  const path = [];
  for (let node = zoomed; node; node = parents[node]) path.unshift(parents[node]);
  path.forEach((node, depth) => draw(node, depth, 0, 1));
  let rows = 0;
  for (const pending = [[zoomed, path.length, 0]]; pending.length; ) {
    let [node, depth, left] = pending.pop();
    draw(node, depth, left, totals[node] / totals[zoomed]);
    rows = Math.max(rows, depth + 1);
    for (const child of children[node].toSorted((a, b) => totals[b] - totals[a])) {
      const width = totals[child] / totals[zoomed];
      if (width >= NARROWEST_FRAME) pending.push([child, depth + 1, left]);
      left += width;
    }
  }
  byId("frames").style.height = `${rows * FRAME_HEIGHT}px`;
  byId("frames").replaceChildren(frames);
  byId("flame-source").textContent = `${source}; click to zoom, and again for the function`;
}

if (weights.length) {
  byId("weight").append(...weights.map(({ title }) => element("option", {}, title)));
  byId("weight").onchange = drawFlame;
  byId("unzoom").onclick = () => ((zoomed = 0), drawFlame());
  byId("flame").hidden = false;
  drawFlame();
}
document.body.dataset.ready = performance.now();
