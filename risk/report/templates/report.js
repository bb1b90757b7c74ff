// Fits charts and tables to the window. The style sheet colours their text, so themes need no redrawing.

function wrapped(text, width) {
  return text.replace(new RegExp(`(.{1,${Math.floor(width / 8)}})(\\s+|$)`, "g"), "$1<br>").replace(/<br>$/, "");
}

// Values on narrow bars would run into each other, or into the names beside them.
function makeRoom({ data, layout }, width) {
  const bars = data.filter((trace) => trace.type === "bar" && Array.isArray(trace.text));
  const count = bars.reduce((sum, trace) => sum + trace.text.length, 0);
  for (const trace of bars) if (trace.orientation !== "h" && width - 80 < 42 * count) trace.textangle = -90;
  if (width >= 420 || !layout.xaxis) return;
  const room = layout.xaxis.autorangeoptions;
  if (room?.include?.[0] < 0) room.include[0] -= 0.25 * (room.include[1] - room.include[0]);
  if (layout.xaxis.title?.text) layout.xaxis.title.text = wrapped(layout.xaxis.title.text, width / 2);
}

// A table that is too wide loses its bars, and failing that becomes a card for each row. None is cut off.
function fit(box) {
  box.classList.remove("tight", "cards");
  for (const name of ["tight", "cards"]) if (box.scrollWidth > box.clientWidth) box.classList.add(name);
  if (!box.classList.contains("cards")) return;
  const headings = [...box.querySelectorAll("th")].map((heading) => heading.textContent);
  for (const cell of box.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex];
}

function draw({ box, source, height }) {
  const figure = JSON.parse(source);
  const width = box.clientWidth;
  makeRoom(figure, width);
  const { data, layout } = figure;
  const size = { width, height: layout.height ?? height };
  const font = { family: getComputedStyle(box).fontFamily, size: width < 420 ? 11 : 12 };
  const text = wrapped(layout.title?.text ?? "", width);
  const title = { text, font: { size: 13, weight: 600 }, xref: "container", x: 0.002, yref: "container", y: 1 - 14 / size.height };
  box.style.height = `${size.height}px`;
  Plotly.newPlot(box, data, { ...layout, ...size, font, title }, { displayModeBar: false });
  // Paper has a width of its own, to which the drawing is scaled.
  for (const svg of box.querySelectorAll(".main-svg")) svg.setAttribute("viewBox", `0 0 ${width} ${size.height}`);
}

const charts = [...document.querySelectorAll(".chart")].map((box) => ({
  box,
  source: box.firstElementChild.textContent,
  height: box.clientHeight,
}));
const main = document.querySelector("main");
let drawnAt = 0;
let waiting;

function drawAll() {
  if (main.clientWidth === drawnAt || matchMedia("print").matches) return;
  drawnAt = main.clientWidth;
  document.querySelectorAll(".scroll").forEach(fit);
  charts.forEach(draw);
}

drawAll();
addEventListener("resize", () => {
  clearTimeout(waiting);
  waiting = setTimeout(drawAll, 200);
});
