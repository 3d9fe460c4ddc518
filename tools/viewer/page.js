// page.js: the words and controls round the picture.
'use strict';

const MOST_BUTTONS = 8; // More choices than this make a menu.
const MOST_READY = 6;
const MOST_HISTORY = 100;
const NAME_MARK = '\x01'; // As in view/record.c.

const nodesByName = new Map((page.nodes || []).map((node) => [node.name, node]));
const hasInit = (page.nodes || []).some((node) => node.init);

/** Strings among the children become text, never markup.
 * @param {string} tag With any classes, as "span.live.big". @param {(string | Node)[]} children */
function make(tag, ...children) {
  const [name, ...classes] = tag.split('.');
  const made = document.createElement(name);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** @param {string} text "n", "n:1" or "^n" */
const nodeNamed = (text) => nodesByName.get(text) || nodesByName.get(text.replace(/^\^|:.*/g, ''));

/** Code, which opens a node if it names one.
 * @param {string} text */
function code(text, node = nodeNamed(text)) {
  const made = make('code', text);
  if (node) made.dataset.node = `${node.id}`;
  return made;
}

/** Text in which what stands between marks is code.
 * @param {string} text @param {string} mark */
function marked(text, mark) {
  const parts = text.split(mark);
  return parts.length % 2 ? parts.map((part, i) => i % 2 ? code(part) : part) : [text];
}

/** @param {string} doc */
const paragraphsOf = (doc) => doc.split(/\n\s*\n/).map((part) => part.trim()).filter(Boolean);

/** An answer is folded away, with all that follows it.
 * @param {string[]} paragraphs */
function prose(paragraphs) {
  const made = paragraphs.map((text) => {
    const words = marked(text.replace(/^(Predict|Answer): /, ''), '`');
    return text.startsWith('Predict: ') ? make('p.question', make('b', 'Predict'), ...words)
      : make('p', ...words);
  });
  const answer = paragraphs.findIndex((text) => text.startsWith('Answer: '));
  if (answer >= 0) made.push(make('details', make('summary', 'Answer'), ...made.splice(answer)));
  return made;
}

/** A doc's first paragraph is its title if it is short, and no sentence.
 * @param {Page['course'][0]} lesson */
function titleAndText({file, doc}) {
  const text = paragraphsOf(doc);
  const titled = text.length > 1 && text[0].length <= 60 && !text[0].endsWith('.');
  if (titled) return {title: text[0], text: text.slice(1)};
  return {title: file.replace(/\.html$/, ''), text};
}

/** @param {Token} token */
function value(token) {
  if (token === null) return make('span.value.empty', '?');
  if (!Array.isArray(token)) return make(`span.value.${tokenClass(token)}`, shortValue(token));
  const made = make('span.value.live', token[0]);
  made.title = token[1];
  if (token[2]) made.append(' ', make('mark', `⚠ ${token[2]}`));
  return made;
}

/** @param {string} state */
function badge(state) {
  const made = make(`span.badge.${state}`);
  shape(shape(made, 'svg', {viewBox: '-8 -8 16 16'}), 'path', {class: 'sign', d: SIGNS[state]});
  made.append(state);
  return made;
}

/** @param {[string, (string | Node)[]][]} rows */
const definitions = (rows) => rows.filter(([, items]) => items.length)
    .flatMap(([term, items]) => [make('dt', term), make('dd', ...items)]);

/** @param {number} count */
const number = (count) => count.toLocaleString('en');

/** Offers a choice, unless there is none to make.
 * @param {string} id @param {string[]} names @param {number} chosen
 * @param {(index: number) => void} choose */
function offer(id, names, chosen, choose) {
  const holder = byId(id);
  const hadFocus = holder.contains(document.activeElement);
  const menu = document.createElement('select');
  menu.append(...names.map((name, i) => new Option(name, name, false, i === chosen)));
  menu.onchange = () => choose(menu.selectedIndex);
  const buttons = names.map((name, i) => {
    const button = make('button', name);
    button.setAttribute('aria-pressed', `${i === chosen}`);
    button.onclick = () => choose(i);
    return button;
  });
  const many = names.length > MOST_BUTTONS;
  holder.replaceChildren(make('b', holder.getAttribute('aria-label') || ''),
      make('div', ...many ? [menu] : buttons));
  holder.hidden = names.length < 2;
  if (hadFocus) (many ? menu : buttons[chosen]).focus();
}

/** "outer 2 › inner 0"
 * @param {Step} step */
function placeOf({node, path}) {
  const names = [];
  for (let frame = node ? node.frame : 0; frame > 0; frame = page.frames[frame].parent)
    names.unshift(page.frames[frame].name);
  const between = names.length > 1 ? ' ' : ', iteration ';
  return names.map((name, i) => name + between + path[i]).join(' › ');
}

/** A node that is ready, with its iteration unless that is the present step's.
 * @param {Step} ready @param {Step} present */
function readyName(ready, present) {
  const place = ready.path.length > 1 ? placeOf(ready) : `iteration ${ready.path}`;
  const isElsewhere = ready.path.length && placeOf(ready) !== placeOf(present);
  return make('span', code(ready.node ? ready.node.name : ''), isElsewhere ? ` (${place})` : '');
}

/** The sentence for a step.
 * @param {Story} story @param {Step} step */
function narrate({run, leftOut}, step) {
  if (step.node) return marked(step.story, NAME_MARK);
  if (step.kind === 'gap')
    return [`${number(leftOut)} steps are left out here, to keep the page small.`];
  if (step.kind === 'start' && hasInit)
    return ['This run has yet to begin. The init nodes run just once, before the first run.'];
  if (step.kind === 'start')
    return ['Nothing has run yet. A node is ready as soon as it has its inputs.'];
  if (run.error) return [`The run failed with ${run.error.code}: ${run.error.message}`];
  return ['The run is over, because no node is ready.'];
}

/** @param {GraphNode} node */
function describe(node) {
  return [
    make('h2', node.name),
    ...prose(paragraphsOf(node.doc)),
    make('p.quiet', make('b', `${node.op}: `), node.opDoc),
    make('dl', ...definitions([
      ['inputs', node.inputs.map((input) =>
        make('div', input.node < 0 ? make('code', input.name) : code(input.name)))],
      ...node.attrs.map(([name, text]) => /** @type {[string, string[]]} */ ([name, [text]])),
    ])),
  ];
}

class Player {
  constructor() {
    const linked = new URLSearchParams(location.hash.slice(1));
    const [scene, order, run, step] = ['case', 'order', 'run', 'step'].map((key) =>
      Math.max(0, Math.floor(Number(linked.get(key))) || 0));
    this.choice = {scene, order, run};
    this.story = this.open();
    this.time = this.timer = this.linkTimer = 0;
    /** @type {GraphNode | undefined} */
    this.selected = undefined;
    /** @type {GraphNode[]} */
    this.matches = [];
    this.slider = /** @type {HTMLInputElement} */ (byId('slider'));
    this.search = /** @type {HTMLInputElement} */ (byId('search'));
    this.picture = new Picture();
    this.camera = new Camera((node) => this.select(node), (at) => this.picture.keepLabels(at));
    this.listen();
    this.go(step);
  }

  get end() { return this.story.steps.length - 1; }

  /** Offers the choices, and gives the story of the run that is chosen. */
  open() {
    const choice = this.choice;
    const scene = page.scenes[choice.scene = Math.min(choice.scene, page.scenes.length - 1)];
    const runs = scene.orders[choice.order = Math.min(choice.order, scene.orders.length - 1)];
    choice.run = Math.min(choice.run, runs.length - 1);
    offer('scenes', page.scenes.map(({name}) => name), choice.scene,
        (i) => this.choose({scene: i, run: 0}));
    offer('runs', runs.map((_, i) => `${i + 1}`), choice.run, (i) => this.choose({run: i}));
    offer('orders', scene.orders.map((_, i) => i ? `shuffle ${i}` : 'usual'), choice.order,
        (i) => this.choose({order: i}));
    byId('scene-doc').replaceChildren(...prose(paragraphsOf(scene.doc)));
    return new Story(runs[choice.run]);
  }

  /** From the end of one run to the end of the next, so that the two can be compared.
   * @param {Partial<Player['choice']>} change */
  choose(change) {
    const time = this.time === this.end ? Infinity : this.time;
    Object.assign(this.choice, change);
    this.story = this.open();
    this.go(time);
  }

  /** @param {number} time */
  go(time) {
    const before = this.time;
    this.time = Math.max(0, Math.min(this.end, time));
    if (this.time === this.end) this.play(false);
    const {node} = this.story.steps[this.time];
    if (!this.time && !this.camera.scaleChosen) this.camera.fit();
    this.reveal(node);
    this.show();
    if (node && this.time === before + 1) {
      this.picture.send(node);
      byId('stage').scrollIntoView({block: 'nearest'}); // On a phone, it starts below the text.
    }
    clearTimeout(this.linkTimer); // Browsers limit how often a page may change its address.
    const {scene, order, run} = this.choice;
    const link = `#case=${scene}&order=${order}&run=${run}&step=${this.time}`;
    this.linkTimer = setTimeout(() => history.replaceState(null, '', link), 500);
  }

  /** @param {boolean} playing */
  play(playing) {
    clearInterval(this.timer);
    const pace = Number(/** @type {HTMLSelectElement} */ (byId('speed')).value);
    this.timer = playing ? setInterval(() => this.go(this.time + 1), pace) : 0;
    byId('play').setAttribute('aria-pressed', `${playing}`);
  }

  /** @param {number} time */
  stopAt(time) {
    this.play(false);
    this.go(time);
  }

  /** @param {GraphNode | undefined} node */
  reveal(node) {
    const drawn = this.picture.nodes.find((each) => each.node === node);
    if (drawn) this.camera.reveal(drawn);
  }

  /** @param {GraphNode | undefined} node */
  select(node) {
    this.selected = node;
    byId('panel').hidden = !node;
    if (node) byId('about').replaceChildren(...describe(node));
    if (this.camera.fitted) this.camera.fit();
    this.reveal(node);
    this.show();
  }

  find() {
    const wanted = this.search.value.trim().toLowerCase();
    this.matches = page.nodes.filter((node) =>
      wanted && (node.name.toLowerCase().includes(wanted) || node.op.toLowerCase() === wanted));
    byId('found').textContent = wanted && `${this.matches.length} found`;
    this.camera.scaleChosen = false;
    this.reveal(this.matches[0]);
    this.show();
  }

  show() {
    const {story, time} = this;
    const moment = story.momentAt(time);
    const {step} = moment;
    const matches = new Set(this.matches);
    this.picture.paint(moment, (node) =>
      (node === this.selected ? ' selected' : '') + (matches.has(node) ? ' match' : ''));

    const counted = step.node ? `Step ${number(step.number)} of ${number(story.count)}`
      : {start: 'Start', gap: 'Gap'}[step.kind] || 'End';
    const state = step.node ? step.kind : time === this.end && story.run.error ? 'failed' : '';
    byId('where').replaceChildren(
        make('b', counted), state && badge(state), make('span', placeOf(step)));
    byId('story').replaceChildren(...narrate(story, step));
    byId('story').className = state === 'failed' ? 'error' : '';
    const ready = story.readyAt(time);
    byId('ready').replaceChildren(
        ready.length ? 'Ready:' : '',
        ...ready.slice(0, MOST_READY).map((each) => readyName(each, step)),
        ready.length > MOST_READY ? `and ${ready.length - MOST_READY} more` : '');
    this.slider.max = `${this.end}`;
    this.slider.value = `${time}`;
    this.slider.setAttribute('aria-valuetext', counted);
    this.showRequest();
    if (this.selected) this.showHistory(this.selected, moment);
  }

  /** Results appear only at the end, so that they can be predicted. */
  showRequest() {
    const {run, leftOut} = this.story;
    /** @param {Binding[]} bindings @param {boolean} known */
    const list = (bindings, known) => bindings.map(({name, node, token}) =>
      make('span.binding', code(name, nodesById.get(node)),
          ...known && token === null ? [' gave nothing'] : [' = ', value(known ? token : null)]));
    byId('request').replaceChildren(...definitions([
      ['Feed', list(run.feeds, true)],
      ['Fetch', list(run.fetches, this.time === this.end)],
      ['Note', [
        ...leftOut ? [`${number(leftOut)} steps in the middle of this run are left out. `] : [],
        ...page.hidden ? [`${number(page.hidden)} nodes that no run needs are not drawn.`] : [],
      ]],
    ]));
  }

  /** @param {GraphNode} node @param {Moment} moment */
  showHistory(node, moment) {
    const steps = this.story.historyAt(node, this.time);
    const rows = steps.slice(-MOST_HISTORY).reverse().map((step) => {
      const cells = step.kind === 'live' && step.outputs.length
        ? step.outputs.map((token) => make('td', value(token))) : [make('td', badge(step.kind))];
      if (cells.length === 1) cells[0].setAttribute('colspan', `${node.outputs.length || 1}`);
      const jump = make('button', step.path.join(' › ') || `step ${step.number}`);
      jump.onclick = () => this.stopAt(step.time);
      return make('tr', make('th', jump), ...cells);
    });
    const feeds = this.story.run.feeds.filter((feed) => feed.node === node.id);
    const heads = [node.frame ? 'iteration' : '', ...node.outputs].map((name) => make('th', name));
    byId('history').replaceChildren(
        make('caption', 'Now ', badge(moment.stateOf(node)),
            ...feeds.map((feed) => value(feed.token)),
            steps.length > rows.length ? `Latest ${rows.length} of ${number(steps.length)}:` : ''),
        ...rows.length ? [make('tr', ...heads), ...rows] : []);
  }

  listen() {
    const toggle = () => {
      const playing = !this.timer;
      this.play(playing);
      if (playing) this.go(this.time === this.end ? 0 : this.time + 1);
    };
    /** @type {[string, string[], () => void][]} A control, its keys, and what they do. */
    const actions = [
      ['first', ['Home'], () => this.stopAt(0)],
      ['back', ['ArrowLeft', 'PageUp'], () => this.stopAt(this.time - 1)],
      ['play', [' '], toggle],
      ['forward', ['ArrowRight', 'PageDown'], () => this.stopAt(this.time + 1)],
      ['last', ['End'], () => this.stopAt(this.end)],
      ['zoom-in', ['+', '='], () => this.camera.zoom(1.3)],
      ['zoom-out', ['-'], () => this.camera.zoom(1 / 1.3)],
      ['fit', ['0'], () => {
        this.camera.fit();
        this.camera.scaleChosen = true;
      }],
      ['close', ['Escape'], () => this.select(undefined)],
      ['search', ['/'], () => this.search.focus()],
      ['theme', ['t'], switchTheme],
      ['', ['c'], () => this.choose({scene: (this.choice.scene + 1) % page.scenes.length, run: 0})],
    ];
    for (const [id, , act] of actions) if (id) byId(id).onclick = act;
    addEventListener('keydown', (event) => {
      const {key, target} = event;
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (target instanceof HTMLSelectElement) return;
      if (target === this.search) {
        const next = this.matches.findIndex((node) => node === this.selected) + 1;
        if (key === 'Enter') this.select(this.matches[next % this.matches.length]);
        if (key === 'Escape') this.search.blur();
        return;
      }
      if (key === 'Enter' && nodeAround(target)) this.select(nodeAround(target));
      const action = actions.find(([, keys]) => keys.includes(key));
      if (!action) return;
      event.preventDefault();
      action[2]();
    });
    addEventListener('click', ({target}) => {
      if (target instanceof HTMLElement && nodeAround(target)) this.select(nodeAround(target));
    });
    this.slider.oninput = () => this.stopAt(this.slider.valueAsNumber);
    this.search.oninput = () => this.find();
    byId('speed').onchange = () => this.play(Boolean(this.timer));
  }
}

function switchTheme() {
  const dark = document.documentElement.classList.toggle('dark');
  try {
    localStorage.setItem('weir-theme', dark ? 'dark' : 'light');
  } catch { /* The choice then lasts for this page alone. */ }
}

function isDark() {
  try {
    const chosen = localStorage.getItem('weir-theme');
    if (chosen) return chosen === 'dark';
  } catch { /* A page in a sandbox has no storage. */ }
  return matchMedia('(prefers-color-scheme: dark)').matches;
}

/** @param {HTMLElement} link @param {Page['course'][0] | undefined} lesson */
function linkTo(link, lesson) {
  link.hidden = !lesson;
  if (lesson) link.setAttribute('href', `./${encodeURIComponent(lesson.file)}`);
  if (lesson) link.title = titleAndText(lesson).title;
  return link;
}

function showContents() {
  document.body.className = 'contents';
  document.title = byId('title').textContent = 'Dataflow, step by step';
  byId('theme').onclick = switchTheme;
  byId('contents').hidden = false;
  byId('contents').append(...page.course.map((lesson) => {
    const {title, text} = titleAndText(lesson);
    const teaser = text.find((part) => part.startsWith('Predict: ')) || text[0] || '';
    const words = marked(teaser.replace(/^Predict: /, ''), '`');
    return make('li', linkTo(make('a', make('h2', title), make('p', ...words)), lesson));
  }));
}

function showLesson() {
  const {title, text} = titleAndText(page.course[page.place]);
  document.title = byId('title').textContent = title;
  byId('doc').append(...prose(text));
  byId('home').hidden = page.course.length < 2;
  byId('home').textContent = `${page.place + 1} of ${page.course.length}`;
  linkTo(byId('earlier'), page.course[page.place - 1]);
  linkTo(byId('later'), page.course[page.place + 1]);
  const states = Object.keys(SIGNS).filter((state) => hasInit || state !== 'init');
  byId('legend').append(...states.map((state) => make('li', badge(state))));
  return new Player();
}

document.documentElement.classList.toggle('dark', isDark());
if (page.place < 0) showContents();
else showLesson();
