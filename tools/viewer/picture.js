// picture.js: draws the graph where Graphviz placed it, paints a moment on it, and moves the view.
// Text from the graph only ever becomes a text node.
'use strict';

const MOST_VALUE_COLUMNS = 14; // As in view.h.
const HEAD = 38; // The height of a node, less a Switch's ports.

/** Each state has a sign and an outline of its own, so that colour is never needed.
 * @type {Record<string, string>} */
const SIGNS = {
  waiting: 'M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0',
  ready: 'M-3-4.5v9l7-4.5z',
  live: 'M-4.5 0l3 3.5 6-7.5',
  dead: 'M-4-4l8 8m0-8l-8 8',
  failed: 'M0-5.5v6.5m0 3.5v.5',
  stalled: 'M-2.5-4.5v9m5-9v9',
  fed: 'M0-5v9m-4-3.5l4 4 4-4',
  pruned: 'M-4 0h8',
  init: 'M-4-4.5v9M4-4l-4 4 4 4',
};

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Adds an SVG element to `parent`.
 * @param {Element} parent @param {string} tag
 * @param {Record<string, string | number>} attributes */
function shape(parent, tag, attributes, text = '') {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return parent.appendChild(made);
}

/** Leaves an element alone if it has not changed, which keeps a large graph quick.
 * @param {Element} element @param {string} classes */
function setClass(element, classes) {
  if (element.getAttribute('class') !== classes) element.setAttribute('class', classes);
}

/** Graphviz's y runs upwards.
 * @param {string} text "x,y" */
function point(text) {
  const [x, y] = text.split(',').map(Number);
  return {x, y: -y};
}

/** @param {string} text "left,bottom,right,top" */
function box(text) {
  const [left, bottom, right, top] = text.split(',').map(Number);
  return {x: left, y: -top, width: right - left, height: top - bottom};
}

/** @typedef {{x: number, y: number}} Point */
/** @param {Point} a @param {Point} b */
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** Points along a chain of cubic curves.
 * @param {Point[]} controls */
function sample(controls) {
  const points = [];
  for (let i = 0; i + 3 < controls.length; i += 3) {
    const [a, b, c, d] = controls.slice(i);
    for (let t = 0; t <= 1; t += 1 / 32) {
      const u = 1 - t;
      /** @param {'x' | 'y'} axis */
      const mix = (axis) =>
        u * u * (u * a[axis] + 3 * t * b[axis]) + t * t * (3 * u * c[axis] + t * d[axis]);
      points.push({x: mix('x'), y: mix('y')});
    }
  }
  return points;
}

/** A line as short paths. A browser works out every dash of a path that is even partly in sight,
 * so long dashed edges would make each step slow.
 * @param {Point[]} points */
function stretches(points) {
  const paths = [];
  for (let first = 0, last = 1; last < points.length; last++) {
    if (last + 1 < points.length && distance(points[first], points[last]) < 300) continue;
    paths.push(`M${points.slice(first, last + 1).map(({x, y}) => [x.toFixed(1), y.toFixed(1)])}`);
    first = last;
  }
  return paths;
}

/** A value as it fits on an edge.
 * @param {Token} token */
function shortValue(token) {
  if (!Array.isArray(token)) return token ? 'live' : 'dead';
  const [text, type, abnormal] = token;
  if (text.length <= MOST_VALUE_COLUMNS) return text;
  const dims = type.indexOf('[');
  const size = type.slice(dims + 1, -1).replace(/,/g, '×');
  const short = dims >= 0 ? `${abnormal ? '⚠ ' : ''}⟨${size}⟩`
    : type.includes('float') ? `≈${Number(text).toPrecision(6)}` : text;
  return short.length > MOST_VALUE_COLUMNS ? `${short.slice(0, MOST_VALUE_COLUMNS - 1)}…` : short;
}

/** @param {Token} token */
function tokenClass(token) {
  if (!token) return token === null ? 'empty' : 'dead';
  return token !== true && token[2] ? 'live abnormal' : 'live';
}

/** @param {number} columns */
const tagWidth = (columns) => 7.25 * columns + 12;

/** Words on a rounded patch, centred on a point or starting at it.
 * @param {Element} layer @param {Point} at @param {boolean} centred */
function drawTag(layer, at, centred) {
  const group = shape(shape(layer, 'g', {transform: `translate(${at.x} ${at.y})`}), 'g', {});
  const patch = shape(group, 'rect', {y: -8.5, height: 17, rx: 8.5});
  const words = shape(group, 'text', centred ? {'text-anchor': 'middle'} : {x: 6});
  /** @param {string} text @param {string} classes */
  const set = (text, classes) => {
    setClass(group, `tag ${classes}`);
    if (words.textContent === text) return;
    words.textContent = text;
    const width = tagWidth(text.length);
    patch.setAttribute('width', `${width}`);
    patch.setAttribute('x', `${centred ? -width / 2 : 0}`);
  };
  return {group, set};
}

/** Where Graphviz led an edge: along `controls`, and then by its arrow to `tip`.
 * @param {any} placed */
function readRoute(placed) {
  const [id, index] = placed.id.split('_').map(Number);
  const node = /** @type {GraphNode} */ (nodesById.get(id));
  /** @type {string[]} */
  const [arrow, ...rest] = placed.pos.split(' ');
  const controls = rest.map(point);
  if (arrow.startsWith('s')) controls.reverse();
  const room = placed.lp ? point(placed.lp) : undefined;
  return {node, index, input: node.inputs[index], controls, tip: point(arrow.slice(2)), room};
}

/** @typedef {ReturnType<typeof readRoute>} Route */

/** Graphviz would cross a Switch's edges to reach fixed ports. So it leads them all from the
 * middle, and the ports go in the order that suits them. Gives each output's place from the left.
 * @param {GraphNode} node @param {Route[]} routes Those that leave it. */
function orderPorts(node, routes) {
  const [first, second] = [0, 1].map((output) => {
    const own = routes.filter(({input}) => input.output === output);
    return own.reduce((sum, {controls}) => sum + controls[controls.length >> 1].x, 0) / own.length;
  });
  return node.outputs.length === 2 && first > second ? [1, 0] : node.outputs.map((_, i) => i);
}

/** The point that lies `length` from one point, on the way to another.
 * @param {Point} from @param {Point} to @param {number} length */
function towards(from, to, length) {
  const share = length / (distance(from, to) || 1);
  return {x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y)};
}

/** Replaces the first stretch of a route by one curve that sets out downwards from `x`.
 * @param {Route} route @param {number} x */
function startAt({controls, tip}, x) {
  const {y} = controls[0];
  let joint = 3;
  while (joint + 1 < controls.length && controls[joint].y < y + HEAD) joint += 3;
  const [before, end] = controls.slice(joint - 1);
  const reach = Math.min(HEAD, Math.abs(end.y - y) / 2);
  const below = {x, y: y + reach};
  if (tip.y < y + 1.5 * HEAD) { // So short a route is all new, and its arrow turns too.
    const last = towards(tip, below, distance(tip, controls[controls.length - 1]));
    controls.splice(0, Infinity, {x, y}, below, towards(last, below, reach / 2), last);
  } else {
    controls.splice(0, joint, {x, y}, below, towards(end, before, reach));
  }
}

/** Also moves the start of each route that leaves a port.
 * @param {Element} layer @param {GraphNode} node @param {any} placed @param {Route[]} routes */
function drawNode(layer, node, placed, routes) {
  const [centre, width, height] = [point(placed.pos), 72 * placed.width, 72 * placed.height];
  const group = shape(layer, 'g', {
    transform: `translate(${centre.x - width / 2} ${centre.y - height / 2})`,
    'data-node': node.id, tabindex: 0, role: 'button',
  });
  const title = shape(group, 'title', {});
  const rx = node.role === 'merge' ? HEAD / 2 : 7;
  shape(group, 'rect',
      {class: 'halo', x: -5, y: -5, width: width + 10, height: height + 10, rx: rx + 5});
  shape(group, 'rect', {class: 'box', width, height, rx});
  const sign = shape(group, 'path', {class: 'sign', transform: `translate(17 ${HEAD / 2})`});
  shape(group, 'text', {class: 'name', x: 30, y: 12.5}, node.caption);
  shape(group, 'text', {class: 'op', x: 30, y: 27.5}, node.opCaption);
  const leaving = node.role === 'switch' && routes.filter(({input}) => input.node === node.id);
  const ports = !leaving ? [] : orderPorts(node, leaving).map((i, output) => {
    const [name, each] = [node.outputs[output], width / node.outputs.length];
    for (const route of leaving.filter(({input}) => input.output === output))
      startAt(route, centre.x - width / 2 + (i + 0.5) * each);
    shape(group, 'path', {class: 'rule', d: `M${i * each} ${i ? height : HEAD}V${HEAD}h${each}`});
    const label = name === 'true' || name === 'false' ? name : `${output}`;
    return shape(group, 'text', {x: (i + 0.5) * each, y: (HEAD + height) / 2}, label);
  });
  return {node, group, title, sign, ports, centre, width, height, state: ''};
}

/** @typedef {{centre: Point, width: number, height: number}} Area */

/** Graphviz leaves room for a value beside its edge, but on the edge it is plainer whose it is.
 * Takes the nearest point of the edge at which it covers nothing, or else that room.
 * @param {Point[]} points @param {Point} room @param {number} columns @param {Area[]} taken */
function findRoom(points, room, columns, taken) {
  const [width, height] = [tagWidth(Math.max(columns, 4)), 17];
  /** @param {Point} at */
  const miss = (at) => Math.abs(at.x - room.x) + 8 * Math.abs(at.y + 4 - room.y);
  const heights = points.map(({y}) => y);
  const [top, bottom] = [Math.min(...heights), Math.max(...heights)];
  const near = taken.filter((area) =>
    area.centre.y + area.height > top && area.centre.y - area.height < bottom);
  /** @param {Point} at */
  const isFree = (at) => near.every((area) =>
    2 * Math.abs(area.centre.x - at.x) > area.width + width ||
    2 * Math.abs(area.centre.y - at.y) > area.height + height);
  const centre = [...points].sort((a, b) => miss(a) - miss(b)).find(isFree) || room;
  taken.push({centre, width, height});
  return centre;
}

/** @param {Element} lines @param {Element} tags @param {Route} route @param {Area[]} taken */
function drawEdge(lines, tags, {node, index, input, controls, tip, room}, taken) {
  const end = controls[controls.length - 1];
  const group = shape(lines, 'g', {});
  const curve = controls.map(({x, y}, i) => `${['M', 'C'][i] || ''}${x} ${y}`).join(' ');
  const [control, points] = [input.control, sample(controls)];
  if (!control) shape(group, 'path', {class: 'line', d: curve});
  else for (const d of stretches(points)) shape(group, 'path', {class: 'line control', d});
  const isPredicate = node.role === 'switch' && index === 1;
  const turn = Math.atan2(tip.y - end.y, tip.x - end.x) * 180 / Math.PI;
  shape(group, 'path', {
    class: isPredicate ? 'head predicate' : 'head',
    d: isPredicate ? 'M-1 0l-5-4-5 4 5 4z' : 'M-1 0l-7-3.5v7z',
    transform: `translate(${tip.x} ${tip.y}) rotate(${turn})`,
  });
  const at = findRoom(points, room || points[points.length >> 1], input.columns, taken);
  const from = `translate(${points[0].x - at.x}px, ${points[0].y - at.y}px)`;
  return {node, index, group, control, from, tag: drawTag(tags, at, true)};
}

/** @param {ReturnType<Story['framesAt']>[0]} frame */
function iterationText({path, oldest, newest}) {
  if (!path) return 'not entered';
  const shown = `iteration ${path[path.length - 1]}`;
  if (oldest > newest) return `${shown}, over`;
  return newest > oldest ? `${shown} (oldest ${oldest}, newest ${newest})` : shown;
}

/** A large graph takes too long to paint for that to be done at every frame. */
const mayAnimate = () =>
  page.nodes.length <= 100 && !matchMedia('(prefers-reduced-motion: reduce)').matches;

class Picture {
  constructor() {
    const [boxes, lines, nodes, tags, labels] =
      [0, 1, 2, 3, 4].map(() => shape(byId('world'), 'g', {}));
    const objects = page.layout.objects || [];
    this.frames = objects.filter((placed) => placed.name[0] === 'c' && placed.bb).map((placed) => {
      const area = box(placed.bb);
      const outline = shape(boxes, 'rect', {...area, rx: 14});
      const holder = shape(labels, 'g', {class: 'sliding'});
      const tag = drawTag(holder, {x: area.x + 10, y: area.y}, false);
      return {index: Number(placed.name.slice('cluster'.length)), area, outline, holder, tag};
    });
    const places = new Map(objects.map((placed) => [placed.name, placed]));
    const routes = (page.layout.edges || []).filter((placed) => placed.pos).map(readRoute);
    this.nodes = page.nodes.map((node) => drawNode(nodes, node, places.get(`n${node.id}`), routes));
    const taken = this.nodes.map(({centre, width, height}) => ({centre, width, height}));
    this.edges = routes.map((route) => drawEdge(lines, tags, route, taken));
  }

  /** @param {Moment} moment @param {(node: GraphNode) => string} marksOf More classes. */
  paint({step, frames, stateOf, tokenOn, outputOf}, marksOf) {
    for (const {index, outline, tag} of this.frames) {
      const active = step.node && step.node.frame === index ? ' active' : '';
      setClass(outline, `frame${active}`);
      tag.set(`${page.frames[index].name}: ${iterationText(frames[index])}`, `counter${active}`);
    }
    for (const drawn of this.nodes) {
      const {node, group, ports} = drawn;
      const state = stateOf(node);
      setClass(group, `node ${state}${node === step.node ? ' current' : ''}${marksOf(node)}`);
      ports.forEach((port, i) => setClass(port, `port ${tokenClass(outputOf(node, i))}`));
      if (state === drawn.state) continue;
      drawn.state = state;
      drawn.sign.setAttribute('d', SIGNS[state]);
      drawn.title.textContent = `${node.name} (${node.op}): ${state}`;
    }
    for (const {node, index, group, control, tag} of this.edges) {
      const token = tokenOn(node, index);
      const near = step.node && (node === step.node || node.inputs[index].node === step.node.id);
      const classes = `${tokenClass(token)}${near && token !== null ? ' current' : ''}`;
      setClass(group, `edge ${['pruned', 'init'].includes(stateOf(node)) ? 'pruned' : classes}`);
      tag.set(shortValue(token), control && token ? 'empty' : classes);
    }
  }

  /** Slides each frame's label along, below those of the frames round it, to stay in sight.
   * @param {Point} corner The top left of what is in sight. */
  keepLabels(corner) {
    for (const {index, area, holder} of this.frames) {
      let top = corner.y - 7;
      for (let frame = index; frame > 0; frame = page.frames[frame].parent) top += 20;
      const right = Math.max(0, Math.min(corner.x - area.x, area.width - 130));
      const down = Math.max(0, Math.min(top - area.y, area.height - 20));
      holder.style.transform = `translate(${right}px, ${down}px)`;
    }
  }

  /** Shows tokens leaving a node.
   * @param {GraphNode} source */
  send(source) {
    if (!mayAnimate()) return;
    for (const {node, index, from, tag} of this.edges)
      if (node.inputs[index].node === source.id)
        tag.group.animate({transform: [from, 'none'], opacity: [0, 1]},
            {duration: 350, easing: 'ease-out'});
  }
}

/** A large screen is taken to be seen from the back of a room. */
const legibleScale = () => Math.max(0.55, Math.min(innerWidth / 1900, innerHeight / 1080));

/** Pans and zooms the picture, by pointer, wheel and pinch. */
class Camera {
  /** @param {(node: GraphNode | undefined) => void} onClick
   * @param {(corner: Point) => void} onMove */
  constructor(onClick, onMove) {
    this.onMove = onMove;
    this.svg = byId('graph');
    this.x = this.y = 0;
    this.scale = 1;
    this.scaleChosen = false; // By the reader, whose choice then stands.
    /** @type {Map<number, Point>} */
    const pointers = new Map();
    let travelled = 0;
    /** @param {MouseEvent} event */
    const locate = (event) => {
      const area = this.svg.getBoundingClientRect();
      return {x: event.clientX - area.x, y: event.clientY - area.y};
    };
    this.svg.addEventListener('pointerdown', (event) => {
      if (!pointers.size) travelled = 0;
      if (!event.button) pointers.set(event.pointerId, locate(event));
    });
    addEventListener('pointermove', (event) => {
      const [before, now] = [pointers.get(event.pointerId), locate(event)];
      if (!before || (travelled += distance(before, now)) < 5) return;
      pointers.set(event.pointerId, now);
      const other = [...pointers.values()].find((at) => at !== now);
      if (other) this.zoom(distance(now, other) / (distance(before, other) || 1), other);
      else this.move(now.x - before.x, now.y - before.y);
    });
    for (const end of /** @type {const} */ (['pointerup', 'pointercancel']))
      addEventListener(end, (event) => pointers.delete(event.pointerId));
    this.svg.addEventListener('click', (event) => {
      if (travelled < 5) onClick(nodeAround(event.target));
      travelled = 0;
    });
    this.svg.addEventListener('wheel', (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 150), locate(event));
    }, {passive: false});
    new ResizeObserver(() => this.fitted && this.fit()).observe(this.svg);
    this.fit();
  }

  /** @param {number} right @param {number} down */
  move(right, down, manner = '') {
    this.x += right;
    this.y += down;
    setClass(this.svg, manner);
    byId('world').style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
    this.onMove({x: -this.x / this.scale, y: -this.y / this.scale});
  }

  /** @param {number} factor @param {Point} still */
  zoom(factor, still = {x: this.svg.clientWidth / 2, y: this.svg.clientHeight / 2}) {
    const change = Math.max(0.01, Math.min(5, this.scale * factor)) / this.scale;
    this.scale *= change;
    this.scaleChosen = true;
    this.move((this.x - still.x) * (change - 1), (this.y - still.y) * (change - 1));
  }

  fit() {
    const whole = box(page.layout.bb);
    const {clientWidth: width, clientHeight: height} = this.svg;
    this.scale = Math.min(2.7 * legibleScale(),
        width / (whole.width + 32), height / (whole.height + 32));
    this.x = width / 2 - this.scale * (whole.x + whole.width / 2);
    this.y = height / 2 - this.scale * (whole.y + whole.height / 2);
    this.move(0, 0, 'fitted');
  }

  get fitted() { return this.svg.classList.contains('fitted'); }

  /** Brings a node into sight, large enough to read, unless it is so already.
   * @param {{centre: Point, width: number}} drawn */
  reveal({centre, width}) {
    const tiny = this.scale < legibleScale() && !this.scaleChosen;
    if (tiny) this.scale = 1.4 * legibleScale();
    const right = this.svg.clientWidth / 2 - (this.x + this.scale * centre.x);
    const down = this.svg.clientHeight / 2 - (this.y + this.scale * centre.y);
    const hidden = 2 * Math.abs(right) > this.svg.clientWidth - this.scale * width ||
        2 * Math.abs(down) > this.svg.clientHeight - this.scale * 3 * HEAD;
    if (!tiny && !hidden) return;
    const whole = box(page.layout.bb);
    /** Towards the node, but not so far as to waste the view on what is beyond the graph.
     * @param {number} middle @param {number} start @param {number} size @param {number} view */
    const offset = (middle, start, size, view) => {
      const slack = Math.max(0, (size + 32 - view / this.scale) / 2);
      const half = start + size / 2;
      return view / 2 - this.scale * Math.max(half - slack, Math.min(half + slack, middle));
    };
    this.move(offset(centre.x, whole.x, whole.width, this.svg.clientWidth) - this.x,
        offset(centre.y, whole.y, whole.height, this.svg.clientHeight) - this.y,
        mayAnimate() ? 'gliding' : '');
  }
}

/** The node whose box or name holds the target of an event.
 * @param {EventTarget | null} target */
function nodeAround(target) {
  const holder = target instanceof Element && target.closest('[data-node]');
  return holder ? nodesById.get(Number(holder.getAttribute('data-node'))) : undefined;
}
