// Draws the profile. The program's names reach the page only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);
const mostColumns = 256; // With more ranks, neighbours share a column or a cell.

// Words and numbers.

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const most = (items, value) => items.reduce((best, item) => Math.max(best, value(item)), 0);
const best = (items, value) => items.reduce((a, b) => (value(b) > value(a) ? b : a));
const count = (number) => Math.round(number).toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;

function scaled(amount, step, units) {
  let unit = 0;
  for (; amount >= step && unit < units.length - 1; unit++) amount /= step;
  return `${amount >= 100 ? Math.round(amount) : Number(amount.toPrecision(3))} ${units[unit]}`;
}
const time = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
const bytes = (amount) => scaled(amount, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);

// Pieces of the page.

function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), className && { className });
  for (const child of children.flat()) made.append(child);
  return made;
}

function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

function withTip(target, wordsFor) {
  const tip = byId("tip");
  target.onmouseleave = () => (tip.hidden = true);
  target.onmousemove = (event) => {
    tip.textContent = wordsFor(event);
    tip.hidden = false;
    const left = Math.min(event.clientX + 14, document.documentElement.clientWidth - tip.offsetWidth - 4);
    styled(tip, { left: `${left}px`, top: `${Math.max(event.clientY - tip.offsetHeight - 10, 4)}px` });
  };
  return target;
}

function ticks(places, labelFor, wanted, side = "left") {
  const step = 2 ** Math.max(Math.ceil(Math.log2(places / wanted)), 0);
  const axis = element("div", side === "left" ? "ticks" : "ticks rows");
  for (let place = 0; place < places; place += step)
    axis.append(styled(element("span", "", labelFor(place)), { [side]: `${(100 * (place + 0.5)) / places}%` }));
  return axis;
}

// Each column has a label, a tip, and parts: amounts by colour, from the bottom up.
function drawColumns(target, columns, format, labels) {
  const top = most(columns, (column) => sum(Object.values(column.parts), (amount) => amount));
  const plot = element("div", columns.length <= 128 ? "columns spaced" : "columns");
  plot.style.setProperty("--count", columns.length);
  for (const column of columns) {
    const parts = Object.entries(column.parts).map(([colour, amount]) =>
      styled(element("i", colour), { height: amount > 0 ? `max(${(100 * amount) / top}%, 1px)` : 0 }));
    plot.append(Object.assign(withTip(element("div", "", parts), column.tip), { onclick: column.choose }));
  }
  target.replaceChildren(element("div", "top", format(top)), plot, ticks(columns.length, (i) => columns[i].label, labels));
}

// Each column is [heading, class, cell]. A heading may be an element.
function drawTable(table, columns, rows, ifEmpty) {
  if (rows.length === 0) return table.replaceChildren(element("tr", "", element("td", "note", ifEmpty)));
  const heads = columns.map(([heading, kind]) => element("th", kind === "number" ? kind : "", heading));
  const lineOf = (row) => element("tr", "", columns.map(([, kind, cell]) => element("td", kind, cell(row))));
  table.replaceChildren(element("thead", "", element("tr", "", heads)), element("tbody", "", rows.map(lineOf)));
}

// The data, added up.

const totalsOf = ([calls = 0, time, waiting, longest, bytes]) => ({ calls, time, waiting, longest, bytes });

function span(first, length) {
  const last = Math.min(first + length, profile.size) - 1;
  return first === last ? `rank ${first}` : `ranks ${first}-${last}`;
}

const ranks = profile.ranks;
for (const site of [...profile.sites, ...profile.paths]) site.all = totalsOf(site.total);
const outermost = { callees: [] };
for (const path of profile.paths) (profile.paths[path.caller] ?? outermost).callees.push(Object.assign(path, { callees: [] }));
const elapsed = sum(ranks, (rank) => rank.elapsed);

// A call site has a row for each group of ranks, under its first. Except in a large job, a group is one rank.
const groupOf = (rank) => rank - (rank % profile.group_size);
const groupName = (first) => span(first, profile.group_size);
const groups = new Map();
for (const rank of ranks) {
  const first = groupOf(rank.rank);
  if (!groups.has(first)) groups.set(first, { first, members: [] });
  groups.get(first).members.push(rank);
}

const ranksPerCell = Math.ceil(profile.size / mostColumns);
const cells = Math.ceil(profile.size / ranksPerCell);
const cellOf = (rank) => Math.floor(rank / ranksPerCell);
const ranksIn = (cell) => span(cell * ranksPerCell, ranksPerCell);

// The sections.

function drawHeader() {
  document.title = `${profile.command} · MPI profile`;
  byId("command").textContent = profile.command;
  const inMpi = sum(ranks, (rank) => rank.time);
  const waiting = sum(ranks, (rank) => rank.waiting);
  const traffic = ranks.flatMap((rank) => rank.traffic);
  const figures = {
    Ranks: count(profile.size),
    Hosts: count(new Set(ranks.map((rank) => rank.host)).size),
    "Run time": time(most(ranks, (rank) => rank.elapsed)),
    "In MPI": percent(inMpi, elapsed),
    Waiting: percent(waiting, elapsed),
    Transferring: percent(inMpi - waiting, elapsed),
    Messages: count(sum(traffic, (pair) => pair[1])),
    "Sent in them": bytes(sum(traffic, (pair) => pair[2])),
  };
  for (const [name, value] of Object.entries(figures))
    byId("figures").append(element("div", "", element("dt", "", name), element("dd", "", value)));

  const gist = [];
  if (ranks.some((rank) => !rank.finalized)) gist.push("The job was ended early; calls that were still under way count as waiting.");
  if (profile.sites.length > 0) {
    const top = best(profile.sites, (site) => site.all.time);
    gist.push(`${top.call} at ${top.place} costs most, with ${percent(top.all.time, elapsed)} of the run.`);
  }
  if (ranks.length > 1) {
    const [busiest, idlest] = [-1, 1].map((sign) => best(ranks, (rank) => sign * rank.waiting));
    gist.push(`Waiting ranges from ${time(busiest.waiting)} on rank ${busiest.rank} to ${time(idlest.waiting)} on rank ${idlest.rank}.`);
  }
  const missing = profile.size - ranks.length;
  if (missing > 0) gist.push(`This page lacks ${counted(missing, "rank")} that did not finalize.`);
  byId("gist").textContent = gist.join(" ");
}

function drawRanks() {
  const byCell = Array.from({ length: cells }, () => []);
  for (const rank of ranks) byCell[cellOf(rank.rank)].push(rank);
  const columns = byCell.map((group, cell) => {
    const mean = (value) => sum(group, value) / (group.length || 1);
    const parts = {
      waiting: mean((rank) => rank.waiting),
      transferring: mean((rank) => rank.time - rank.waiting),
      outside: mean((rank) => Math.max(rank.elapsed - rank.time, 0)), // Threads' times add up.
    };
    const lines = Object.entries(parts).map(([name, spent]) =>
      `${time(spent)} ${name === "outside" ? "outside MPI" : name} (${percent(spent, mean((rank) => rank.elapsed))})`);
    const tip = () => (group.length > 0 ? [`${ranksIn(cell)} on ${group[0].host}`, ...lines].join("\n") : `${ranksIn(cell)}: no data`);
    const choose = () => {
      const rank = group.length > 0 ? String(groupOf(group[0].rank)) : "";
      byId("rank").value = byId("rank").value === rank ? "" : rank;
      drawCalls();
    };
    return { label: String(cell * ranksPerCell), parts, tip, choose };
  });
  drawColumns(byId("ranks"), columns, time, 32);
}

function spreadOf(site) {
  if (site.ranks.length === 0) return ""; // The cheapest of very many have no detail.
  const heights = new Array(cells).fill(0);
  for (const [rank, , spent] of site.ranks) heights[cellOf(rank)] += spent;
  const top = most(heights, (height) => height) || 1;
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
  const attributes = { class: "spread", viewBox: `0 0 ${cells} 1`, preserveAspectRatio: "none" };
  for (const [name, value] of Object.entries(attributes)) svg.setAttribute(name, value);
  const width = cells <= 32 ? 0.8 : 1;
  path.setAttribute("d", heights.map((height, cell) => `M${cell} 1v${-height / top}h${width}V1z`).join(""));
  const perRank = ([first, , spent]) => spent / groups.get(first).members.length;
  const [least, greatest] = [-1, 1].map((sign) => best(site.ranks, (entry) => sign * perRank(entry)));
  const words = (entry) => `${time(perRank(entry))} ${profile.group_size > 1 ? "each " : ""}on ${groupName(entry[0])}`;
  const callers = counted(site.ranks.length, profile.group_size > 1 ? "group" : "rank");
  return withTip(svg, () => `Called on ${callers}\nLeast: ${words(least)}\nMost: ${words(greatest)}`);
}

// The rank or group that the reader has chosen, if any, and the totals of a site or a path for that choice.
function selection() {
  const chosen = groups.get(Number.parseInt(byId("rank").value));
  const shown = chosen?.members ?? ranks;
  const rowOf = (site) => ({ site, ...(chosen ? totalsOf(site.ranks.find(([first]) => first === chosen.first)?.slice(1) ?? []) : site.all) });
  return { chosen, shown, shownElapsed: sum(shown, (rank) => rank.elapsed), rowOf };
}

function barsFor(rows) {
  const top = most(rows, (row) => row.time);
  const part = (colour, spent) => styled(element("i", colour), { width: `${(100 * spent) / top}%` });
  return (row) => withTip(
    element("div", "bar", part("waiting", row.waiting), part("transferring", row.time - row.waiting)),
    () => `${time(row.waiting)} waiting\n${time(row.time - row.waiting)} transferring`);
}

// Until the reader says otherwise, the costly functions are open, and the cheap ones among their callees share a row.
function drawPaths() {
  const { shown, shownElapsed, rowOf } = selection();
  const whole = sum(shown, (rank) => rank.time);
  const rows = [];
  const addCalleesOf = (caller, depth) => {
    const callees = caller.callees.map(rowOf).filter((row) => row.calls > 0).sort((a, b) => b.time - a.time);
    const costly = Math.min(Math.max(callees.filter((row) => row.time >= whole / 50).length, 1), 8);
    const listed = caller.listsAll || callees.length <= costly + 1 ? callees.length : costly;
    for (const row of callees.slice(0, listed)) {
      const path = row.site;
      const open = path.open ?? row.time >= whole / 10;
      rows.push({ ...row, depth, open, name: path.function, toggle: path.callees.length > 0 && (() => (path.open = !open)) });
      if (open) addCalleesOf(path, depth + 1);
    }
    const rest = callees.slice(listed);
    if (rest.length === 0) return;
    const totals = Object.fromEntries(["calls", "time", "waiting"].map((key) => [key, sum(rest, (row) => row[key])]));
    rows.push({ ...totals, depth, open: false, site: { called_at: "", ranks: [] }, name: `${count(rest.length)} more`, toggle: () => (caller.listsAll = true) });
  };
  addCalleesOf(outermost, 0);

  const indent = Math.min(14, 280 / (most(rows, (row) => row.depth) || 1));
  const nameOf = (row, index = rows.indexOf(row)) => {
    const name = styled(element(row.toggle ? "button" : "span", row.site.mpi ? "step call" : "step", row.name), { marginLeft: `${indent * row.depth}px` });
    if (!row.toggle) return name;
    name.setAttribute("aria-expanded", row.open);
    name.onclick = () => {
      row.toggle();
      drawPaths();
      byId("paths").querySelectorAll(".step")[index].focus();
    };
    return name;
  };
  drawTable(byId("paths"), [
    ["Function", "code words", nameOf],
    ["Called at", "code words", (row) => row.site.called_at],
    ["Of the run", "number", (row) => percent(row.time, shownElapsed)],
    ["Waiting, transferring", "", barsFor(rows)],
    [shown.length === 1 ? "Time" : "Time a rank", "number", (row) => time(row.time / shown.length)],
    ["MPI calls", "number", (row) => count(row.calls)],
    ["Across ranks", "", (row) => spreadOf(row.site)],
  ], rows, "There are none.");
}

const siteView = { sortedBy: "time", rows: 10 };

function drawSites() {
  const { chosen, shown, shownElapsed, rowOf } = selection();
  const wanted = byId("filter").value.toLowerCase();
  const rows = profile.sites
    .filter((site) => `${site.call} ${site.place}`.toLowerCase().includes(wanted))
    .map(rowOf)
    .filter((row) => row.calls > 0)
    .sort((a, b) => b[siteView.sortedBy] - a[siteView.sortedBy]);

  const sorter = (heading, key) => Object.assign(element("button", "", heading + (key === siteView.sortedBy ? " ▾" : "")), {
    onclick: () => {
      siteView.sortedBy = key;
      drawSites();
    },
  });
  drawTable(byId("sites"), [
    ["Call", "code call", (row) => row.site.call],
    ["At", "code words", (row) => row.site.place],
    [sorter("Of the run", "time"), "number", (row) => percent(row.time, shownElapsed)],
    [sorter("Waiting, transferring", "waiting"), "", barsFor(rows)],
    [shown.length === 1 ? "Time" : "Time a rank", "number", (row) => time(row.time / shown.length)],
    [sorter("Calls", "calls"), "number", (row) => count(row.calls)],
    [sorter("Longest", "longest"), "number", (row) => time(row.longest)],
    [sorter("Sent", "bytes"), "number", (row) => (row.bytes > 0 ? bytes(row.bytes) : "")],
    ["Across ranks", "", (row) => spreadOf(row.site)],
  ], rows.slice(0, siteView.rows), "No call site matches.");

  byId("more").hidden = rows.length <= siteView.rows;
  byId("more").textContent = `Show more of the ${count(rows.length)} call sites`;
  byId("ranks").querySelectorAll(".columns > div").forEach((column, cell) =>
    column.classList.toggle("chosen", chosen !== undefined && cell === cellOf(chosen.first)));
}

function drawCalls() {
  drawPaths();
  drawSites();
}

function drawMap() {
  const measure = Number(byId("measure").value);
  const format = measure === 1 ? (amount) => counted(amount, "message") : bytes;
  const amounts = new Float64Array(cells * cells);
  for (const rank of ranks) {
    for (const pair of rank.traffic) {
      amounts[cellOf(rank.rank) * cells + cellOf(pair[0])] += pair[measure];
      if (measure === 4) amounts[cellOf(pair[0]) * cells + cellOf(rank.rank)] += pair[5]; // A get flows the other way.
    }
  }
  const top = most(amounts, (amount) => amount);
  if (top === 0) return byId("map").replaceChildren(element("p", "note", "Nothing of this kind went from one rank to another."));

  // The scale is logarithmic, so that a halo's corners show beside its faces.
  const least = amounts.reduce((low, amount) => (amount > 0 && amount < low ? amount : low), top);
  const dark = matchMedia("(prefers-color-scheme: dark)").matches;
  const colour = (level) => (dark ? `hsl(${230 - 55 * level} 72% ${48 + 30 * level}%)` : `hsl(${185 + 45 * level} 72% ${70 - 36 * level}%)`);
  const canvas = Object.assign(element("canvas"), { width: cells, height: cells });
  const brush = canvas.getContext("2d");
  amounts.forEach((amount, index) => {
    if (amount === 0) return;
    brush.fillStyle = colour(top > least ? Math.log(amount / least) / Math.log(top / least) : 1);
    brush.fillRect(index % cells, Math.floor(index / cells), 1, 1);
  });
  withTip(canvas, (event) => {
    const box = canvas.getBoundingClientRect();
    const cellAt = (fraction) => Math.min(Math.max(Math.floor(fraction * cells), 0), cells - 1);
    const [from, to] = [cellAt((event.clientY - box.top) / box.height), cellAt((event.clientX - box.left) / box.width)];
    return `${ranksIn(from)} to ${ranksIn(to)}\n${format(amounts[from * cells + to])}`;
  });
  const ramp = styled(element("i"), { background: `linear-gradient(to right, ${[0, 0.5, 1].map(colour)})` });
  const label = (cell) => String(cell * ranksPerCell);
  byId("map").style.setProperty("--side", cells > 128 ? `${2 * cells}px` : "380px");
  byId("map").replaceChildren(element("div", "map",
    element("div", "sender", "sender"), ticks(cells, label, 8, "top"), canvas,
    element("div", "wide", ticks(cells, label, 8), "receiver",
      element("div", "scale", top > least ? [format(least), ramp, format(top)] : `Each is ${format(top)}.`))));
}

function drawSizes(target, counts, noun) {
  if (!counts.some(Boolean)) return target.replaceChildren(element("p", "note", "There were none."));
  const lowest = (bits) => (bits === 0 ? 0 : 2 ** (bits - 1));
  const lastUsed = (sizes) => sizes.findLastIndex(Boolean);
  const shown = Math.max(lastUsed(profile.message_sizes), lastUsed(profile.collective_sizes), 11) + 1;
  drawColumns(target, counts.slice(0, shown).map((amount, bits) => ({
    label: bytes(lowest(bits)),
    parts: { transferring: amount },
    tip: () => `${counted(amount, noun)} of ${bytes(lowest(bits))}${bits > 1 ? ` or more, under ${bytes(2 ** bits)}` : ""}`,
  })), (amount) => counted(amount, noun), 8);
}

function drawAlgorithms(rows = 20) {
  const sizes = (use) => (use.most < 0 ? "" : use.least === use.most ? bytes(use.most) : `${bytes(use.least)} to ${bytes(use.most)}`);
  drawTable(byId("algorithms"), [
    ["Operation", "code call", (use) => use.operation],
    ["Algorithm", "code", (use) => use.algorithm],
    ["Provider", "", (use) => use.provider],
    ["Communicator", "code words", (use) => use.comm || "(unnamed)"],
    ["Ranks", "number", (use) => count(use.ranks)],
    ["Calls", "number", (use) => count(use.calls)],
    ["Sizes", "number", sizes],
  ], profile.algorithms.sort((a, b) => b.calls - a.calls).slice(0, rows), "The program called no collective.");
  Object.assign(byId("all-algorithms"), {
    hidden: profile.algorithms.length <= rows,
    textContent: `Show all ${count(profile.algorithms.length)}`,
    onclick: () => drawAlgorithms(Infinity),
  });
}

byId("rank").append(new Option("All ranks", ""));
for (const first of groups.keys()) byId("rank").append(new Option(groupName(first).replace("r", "R"), first));
byId("rank").onchange = drawCalls;
byId("filter").oninput = drawSites;
byId("measure").onchange = drawMap;
byId("more").onclick = () => {
  siteView.rows *= 4;
  drawSites();
};
const hasTraffic = ({ value }) =>
  ranks.some((rank) => rank.traffic.some((pair) => pair[value] > 0 || (value === "4" && pair[5] > 0)));
([...byId("measure").options].find(hasTraffic) ?? {}).selected = true;

drawHeader();
drawRanks();
drawCalls();
drawMap();
drawSizes(byId("message-sizes"), profile.message_sizes, "message");
drawSizes(byId("collective-sizes"), profile.collective_sizes, "call");
drawAlgorithms();
