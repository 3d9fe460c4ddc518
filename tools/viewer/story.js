// story.js: the data that `weir view` writes, and what it says about any moment of a run.
// The three scripts are joined into one. This one knows nothing of the document.
'use strict';

/**
 * What an edge carries: nothing yet, dead, live with no value, or a tensor as its short text, its
 * type, and its count of NaN and infinities.
 * @typedef {null | false | true | [string, string, string]} Token
 *
 * `node` is -1 if it is not drawn. `output` is -1 for "^node" and -2 for an immediate. `columns`
 * is the width of its longest value.
 * @typedef {{name: string, node: number, output: number, control: boolean, columns: number}} Input
 * @typedef {{id: number, frame: number, init: boolean, name: string, doc: string, op: string,
 *   opDoc: string, role: string, caption: string, opCaption: string, attrs: [string, string][],
 *   inputs: Input[], outputs: string[]}} GraphNode
 * @typedef {{name: string, node: number, output: number, token: Token}} Binding
 *
 * A record is [kind, node or frame, path, inputs, outputs, story], where the path has the iteration
 * of each frame from the outermost in; or ['gap', how many steps, ...what still holds after it].
 * @typedef {{records: any[][], feeds: Binding[], fetches: Binding[], taken: number[],
 *   error?: {code: string, node?: string, message: string}}} Run
 * @typedef {Run[]} Order The runs of a case, which share variables, under one schedule.
 * @typedef {{name: string, doc: string, orders: Order[]}} Scene
 *
 * The contents of a course have a `place` of -1, and nothing after it. `layout` is Graphviz's JSON.
 * @typedef {{course: {file: string, doc: string}[], place: number, scenes: Scene[],
 *   frames: {name: string, parent: number}[], nodes: GraphNode[], hidden: number,
 *   layout: {bb: string, objects?: any[], edges?: any[]}}} Page
 *
 * A record that has its place in time. A step with no node is the start, the gap or the end.
 * @typedef {{kind: string, time: number, number: number, node?: GraphNode, path: number[],
 *   inputs: Token[], outputs: Token[], story: string}} Step
 */

/** @type {Page} */
const page = JSON.parse(document.getElementsByTagName('script')[0].text);
const nodesById = new Map((page.nodes || []).map((node) => [node.id, node]));

/**
 * The last of the items, which are in order of time, that has happened by `time`.
 * @template {{time: number}} T
 * @param {T[] | undefined} items
 * @param {number} time
 */
function latest(items, time) {
  if (!items) return undefined;
  let low = 0;
  for (let high = items.length; low < high;) {
    const middle = (low + high) >> 1;
    if (items[middle].time <= time) low = middle + 1;
    else high = middle;
  }
  return low ? items[low - 1] : undefined;
}

/** @template T @param {Map<string, T[]>} lists @param {string} key @param {T} item */
function append(lists, key, item) {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** A run, indexed so that any moment can be looked up without playing those before it. */
class Story {
  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    this.taken = new Set(run.taken);
    this.feeds = new Map(run.feeds.map((feed) => [`${feed.node}:${feed.output}`, feed.token]));
    this.fed = new Set(run.feeds.map((feed) => feed.node));
    /** @type {Step[]} Each at its time. */
    this.steps = [];
    /** @type {Step[]} */
    this.readies = [];
    /** @type {Map<string, Step[]>} By "node@path": when it was ready, and what it did. */
    this.records = new Map();
    /** @type {Map<string, {time: number, index: number}[]>} By "kind frame@outer path". */
    this.iterations = new Map();
    this.count = 0;
    this.leftOut = 0;
    this.gapTime = Infinity;
    for (const record of [...run.records, ['end']]) this.add(record, true);
    /** When each of the readies had its turn. If that is not known, it was left out, or never. */
    this.turns = this.readies.map((ready) => {
      const own = this.records.get(`${ready.node && ready.node.id}@${ready.path}`) || [];
      const turn = own.find((record) => record.kind !== 'ready');
      return turn ? turn.time : ready.time < this.gapTime ? this.gapTime : Infinity;
    });
  }

  /** @param {any[]} record @param {boolean} shown Whether it is from outside the gap. */
  add(record, shown) {
    const [kind, about] = record;
    /** @type {any[]} */
    const details = kind === 'gap' ? [] : record.slice(2);
    const [path, inputs, outputs, story] = [0, 1, 2, 3].map((i) => details[i] || (i < 3 ? [] : ''));
    if (kind === 'begun' || kind === 'ended') {
      this.noteIteration(kind, about, path);
      if (kind === 'begun' && path[path.length - 1] === 0) this.visit(about, path);
      return;
    }
    const node = kind === 'gap' ? undefined : nodesById.get(about);
    const isStep = shown && kind !== 'ready';
    if (isStep && node) this.count++;
    const time = this.steps.length - (isStep ? 0 : 1);
    const step = {kind, time, number: this.count, node, path, inputs, outputs, story};
    if (isStep) this.steps.push(step);
    if (kind === 'ready') this.readies.push(step);
    else if (node) this.visit(node.frame, path);
    if (node) append(this.records, `${about}@${path}`, step);
    if (kind !== 'gap') return;
    this.count += this.leftOut = about;
    this.gapTime = time;
    for (const kept of record.slice(2)) this.add(kept, false);
  }

  /** @param {string} kind @param {number} frame @param {number[]} path */
  noteIteration(kind, frame, path) {
    const [time, index] = [this.steps.length - 1, path[path.length - 1]];
    append(this.iterations, `${kind} ${frame}@${path.slice(0, -1)}`, {time, index});
  }

  /** The picture follows the iteration in which something last happened.
   * @param {number} frame @param {number[]} path */
  visit(frame, path) {
    for (; frame > 0 && path.length; frame = page.frames[frame].parent, path = path.slice(0, -1))
      this.noteIteration('visited', frame, path);
  }

  /** For each frame: the path of the iteration to show, if it has one, and those that are open.
   * @param {number} time */
  framesAt(time) {
    /** @type {{path?: number[], oldest: number, newest: number}[]} */
    const frames = [{path: [], oldest: 0, newest: 0}];
    for (let frame = 1; frame < page.frames.length; frame++) {
      const outer = frames[page.frames[frame].parent].path;
      const [visited, ended, begun] = ['visited', 'ended', 'begun'].map((kind) =>
        outer && latest(this.iterations.get(`${kind} ${frame}@${outer}`), time));
      frames.push({
        path: outer && visited && [...outer, visited.index],
        oldest: ended ? ended.index + 1 : 0,
        newest: begun ? begun.index : -1,
      });
    }
    return frames;
  }

  /** The nodes that are ready, in any iteration.
   * @param {number} time */
  readyAt(time) {
    return this.readies.filter((ready, i) => ready.time <= time && time < this.turns[i]);
  }

  /** What a node has done so far.
   * @param {GraphNode} node @param {number} time */
  historyAt(node, time) {
    return this.steps.filter((step) => step.node === node && step.time <= time);
  }

  /** @param {number} time */
  momentAt(time) {
    const frames = this.framesAt(time);
    // The root's iteration ends only if the run goes on until nothing is ready.
    const isOver = this.steps[time].kind === 'end' && this.iterations.has('ended 0@');
    /** @param {GraphNode} node */
    const recordOf = (node) => {
      const path = frames[node.frame].path;
      const own = (path && this.records.get(`${node.id}@${path}`)) || [];
      return own.filter((record) => record.time <= time).pop();
    };

    /** @param {GraphNode} node */
    const stateOf = (node) => {
      const record = recordOf(node);
      if (record) return record.kind;
      if (this.taken.has(node.id)) return isOver ? 'stalled' : 'waiting';
      return this.fed.has(node.id) ? 'fed' : node.init ? 'init' : 'pruned';
    };

    /** What the node was seen to have, or else what is on its way to it.
     * @param {GraphNode} node @param {number} index @returns {Token} */
    const tokenOn = (node, index) => {
      const input = node.inputs[index];
      const source = nodesById.get(input.node);
      if (!source || !this.taken.has(node.id)) return null;
      const fed = this.feeds.get(`${input.node}:${input.output}`);
      if (fed !== undefined) return input.control ? Boolean(fed) : fed;
      if (stateOf(source) === 'fed') return true;
      const [had, sent, path] = [recordOf(node), recordOf(source), frames[node.frame].path];
      // As a NextIteration fires, its edge shows what goes on, and not what came before.
      const renewed = source.role === 'next' && sent === this.steps[time];
      if (had && had.inputs[index] !== null && !renewed) return had.inputs[index];
      if (!sent || !path || (sent.kind !== 'live' && sent.kind !== 'dead')) return null;
      const token = input.output < 0 ? sent.kind === 'live' : sent.outputs[input.output];
      if (!token && (source.role === 'next' || source.role === 'exit')) return null;
      const isConstant = source.attrs.some((attr) => `${attr}` === 'is_constant,true');
      if (source.role === 'enter' && path[path.length - 1] && !isConstant) return null;
      return input.control ? Boolean(token) : token;
    };

    /** @param {GraphNode} node @param {number} output */
    const outputOf = (node, output) => {
      const record = recordOf(node);
      return record && record.outputs.length ? record.outputs[output] : null;
    };
    return {step: this.steps[time], frames, stateOf, tokenOn, outputOf};
  }
}

/** @typedef {ReturnType<Story['momentAt']>} Moment */
