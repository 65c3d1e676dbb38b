// Redraws one table of a diagram with its parents to the left and its children to the right.

const ACROSS = 110;
const DOWN = 14;
const MARGIN = 12;
const LOOP = 48; // The room that a table's key to itself takes.

export function frameOf(box) {
  const { e: x, f: y } = box.transform.baseVal[0].matrix;
  const { width, height } = box.querySelector("rect");
  return { x, y, width: width.baseVal.value, height: height.baseVal.value };
}

export function gather(whole, name) {
  const svg = whole.cloneNode(true);
  const middle = [...svg.querySelectorAll(".table")].find((box) => decodeURIComponent(box.dataset.table) === name);
  const id = middle.dataset.table;
  const edges = [...svg.querySelectorAll(".edge")].filter(({ dataset }) => [dataset.child, dataset.parent].includes(id));
  const others = [...svg.querySelectorAll(".table")].filter((box) => box !== middle);
  // In the order of the keys in the middle table, so that few lines cross.
  const side = (end, level) =>
    edges
      .toSorted((a, b) => ends(a)[level][1] - ends(b)[level][1])
      .flatMap((edge) => others.filter((box) => box.dataset.table === edge.dataset[end]));
  const parents = new Set(side("parent", 1));
  const children = new Set(side("child", 0).filter((box) => !parents.has(box)));
  const columns = [[...parents], [middle], [...children]].filter((column) => column.length);

  const shifts = new Map();
  let [left, tallest] = [0, 0];
  for (const column of columns) {
    const frames = column.map(frameOf);
    const width = Math.max(...frames.map((frame) => frame.width));
    const height = frames.reduce((sum, frame) => sum + frame.height + DOWN, -DOWN);
    let y = Math.round(-height / 2);
    column.forEach((box, place) => {
      const frame = frames[place];
      const x = parents.has(box) ? left + width - frame.width : left;
      shifts.set(box.dataset.table, [x - frame.x, y - frame.y]);
      box.setAttribute("transform", `translate(${x},${y})`);
      y += frame.height + DOWN;
    });
    [left, tallest] = [left + width + ACROSS, Math.max(tallest, height)];
  }
  for (const edge of edges) reroute(edge, [shifts.get(edge.dataset.parent), shifts.get(edge.dataset.child)]);
  svg.replaceChildren(...edges, ...columns.flat());
  const size = [left - ACROSS + LOOP + 2 * MARGIN, tallest + 2 * MARGIN];
  svg.setAttribute("viewBox", [-MARGIN, -size[1] / 2, ...size].join(" "));
  return svg;
}

// The feet are two runs of relative strokes: one from the parent's end, one from the child's.
const START = /M([^,]+),([^h]+)/g;
const ends = (edge) => [...edge.querySelector(".feet").getAttribute("d").matchAll(START)].map(([, x, y]) => [+x, +y]);

function reroute(edge, shifts) {
  if (edge.dataset.child === edge.dataset.parent) return edge.setAttribute("transform", `translate(${shifts[0]})`);
  const moved = ends(edge).map(([x, y], end) => [x + shifts[end][0], y + shifts[end][1]]);
  const [from, to] = moved;
  edge.querySelector(".line").setAttribute("d", `M${from}C${from[0] + ACROSS / 2},${from[1]} ${to[0] - ACROSS / 2},${to[1]} ${to}`);
  const feet = edge.querySelector(".feet");
  feet.setAttribute("d", feet.getAttribute("d").replace(START, () => `M${moved.shift()}`));
  edge.querySelector("circle")?.setAttribute("transform", `translate(${shifts[0]})`);
}
