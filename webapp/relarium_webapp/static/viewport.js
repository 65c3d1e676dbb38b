// Pans and zooms an SVG inside its stage, with a mouse, fingers or keys.

const MOST_SCALE = 3;
const DRAG = 4; // Pixels that a pointer may slip and still click.
const ARROWS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
export const STEP = 1.3;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Viewport {
  #stage;
  #svg;
  #bounds;
  #pointers = new Map();
  #travel = 0;
  // The point of the drawing at the stage's centre, and the pixels to one of its units.
  #x = 0;
  #y = 0;
  scale = 1;

  constructor(stage) {
    this.#stage = stage;
    new ResizeObserver(() => this.#paint()).observe(stage);
    stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    stage.addEventListener("keydown", (event) => this.#key(event));
    stage.addEventListener("pointerdown", (event) => this.#press(event));
    stage.addEventListener("dragstart", (event) => event.preventDefault());
    addEventListener("pointermove", (event) => this.#drag(event));
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, (event) => this.#pointers.delete(event.pointerId));
    }
    const keepPinch = (event) => event.touches.length > 1 && event.cancelable && event.preventDefault();
    stage.addEventListener("touchmove", keepPinch, { passive: false });
    const dropDragged = (event) => {
      if (this.#travel <= DRAG || !event.detail) return;
      event.preventDefault();
      event.stopPropagation();
    };
    stage.addEventListener("click", dropDragged, { capture: true });
  }

  show(svg) {
    const { x, y, width, height } = svg.viewBox.baseVal;
    this.#svg = svg;
    this.#bounds = { x, y, width, height };
    this.fit();
  }

  fit() {
    this.centre(this.#bounds, this.#fitting());
  }

  centre({ x, y, width, height }, scale) {
    [this.#x, this.#y, this.scale] = [x + width / 2, y + height / 2, scale];
    this.#paint();
  }

  // Of a box that is larger than the stage, its top left corner shows.
  reveal({ x, y, width, height }, scale) {
    width = Math.min(width, (this.#stage.clientWidth - 24) / scale);
    height = Math.min(height, (this.#stage.clientHeight - 24) / scale);
    this.centre({ x, y, width, height }, scale);
  }

  // The point under `at` stays where it is.
  zoom(factor, at) {
    const frame = this.#stage.getBoundingClientRect();
    const dx = at ? at.clientX - frame.left - frame.width / 2 : 0;
    const dy = at ? at.clientY - frame.top - frame.height / 2 : 0;
    const scale = clamp(this.scale * factor, this.#fitting() / STEP, MOST_SCALE);
    this.#x += dx / this.scale - dx / scale;
    this.#y += dy / this.scale - dy / scale;
    this.scale = scale;
    this.#paint();
  }

  #pan(dx, dy) {
    this.#x -= dx / this.scale;
    this.#y -= dy / this.scale;
    this.#paint();
  }

  #fitting() {
    const { clientWidth, clientHeight } = this.#stage;
    return Math.min(1, clientWidth / this.#bounds.width, clientHeight / this.#bounds.height);
  }

  #paint() {
    const bounds = this.#bounds;
    this.#x = clamp(this.#x, bounds.x, bounds.x + bounds.width);
    this.#y = clamp(this.#y, bounds.y, bounds.y + bounds.height);
    const width = this.#stage.clientWidth / this.scale;
    const height = this.#stage.clientHeight / this.scale;
    this.#svg.setAttribute("viewBox", [this.#x - width / 2, this.#y - height / 2, width, height].join(" "));
  }

  // A plain wheel belongs to the page. A touchpad's pinch arrives as a wheel with Ctrl.
  #wheel(event) {
    if (!(event.ctrlKey || event.metaKey || document.fullscreenElement)) return;
    event.preventDefault();
    this.zoom(STEP ** (-clamp(event.deltaY, -30, 30) / 30), event);
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) this.#pan(...ARROWS[event.key]);
    else if (event.key === "+" || event.key === "=") this.zoom(STEP);
    else if (event.key === "-") this.zoom(1 / STEP);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  #press(event) {
    if (event.button !== 0) return;
    this.#pointers.set(event.pointerId, event);
    this.#travel = 0;
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    this.#pointers.set(event.pointerId, event);
    const [dx, dy] = [event.clientX - before.clientX, event.clientY - before.clientY];
    this.#travel += Math.hypot(dx, dy);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    if (!other) return this.#pan(dx, dy);
    const reach = (from) => Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY) || 1;
    this.zoom(reach(event) / reach(before), other);
  }
}
