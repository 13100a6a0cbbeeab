
const OWNERS = [
  {style: 'toolchain', name: 'runtime and standard library'}, {style: 'dependency', name: 'dependency'},
  {style: 'yours', name: 'your code'}, {style: 'tests', name: 'your tests'},
];
const BEFORE = 0, AFTER = 1, CHANGE = 2;
const ROW = 21, NARROWEST = 2, LEAST_CHANGE = 0.1;

const shortName = name => name.replace(/\[.*\]/, '[…]').replace(/^[\w.~%/-]*\//, '');

// fitted drops the package, and then the type, from a name that is too long for its frame.
function fitted(name, pixels) {
  const short = shortName(name), bare = short.replace(/^[^.]*\./, '');
  return [short, bare].find(label => label.length * 7 < pixels) ?? bare.replace(/^\(.*?\)\./, '');
}

// A Tree is a graph's frames, each followed by all that lie beneath it.
class Tree {
  constructor(graph) {
    const stride = 2 + graph.totals.length, count = graph.nodes.length / stride, path = [];
    this.graph = graph;
    this.depth = i => graph.nodes[i * stride];
    this.fn = i => graph.nodes[i * stride + 1];
    this.share = (i, side) => graph.nodes[i * stride + 2 + side] / PARTS;
    this.parent = new Int32Array(count);
    this.end = new Int32Array(count).fill(count);
    for (let i = 0; i < count; i++) {
      while (path.length > this.depth(i)) this.end[path.pop()] = i;
      this.parent[i] = path.at(-1) ?? -1;
      path.push(i);
    }
  }

  // Before and after add up, so that a frame that is in only one of them has its place.
  amount(i, mode) {
    return mode === CHANGE ? this.amount(i, BEFORE) + this.amount(i, AFTER) : this.share(i, mode) * this.graph.totals[mode];
  }

  children(i, mode) {
    const found = [];
    for (let child = i + 1; child < this.end[i]; child = this.end[child]) {
      if (this.amount(child, mode) > 0) found.push(child);
    }
    return found;
  }

  // change runs from -1, for a frame that is gone, to 1, for one that is new.
  change(i) {
    const before = this.amount(i, BEFORE), after = this.amount(i, AFTER);
    return (after - before) / Math.max(before, after);
  }
}

class Flame {
  constructor(element) {
    this.element = element;
    this.matching = null;
    const frameOf = event => Number(event.target.dataset.node ?? NaN);
    element.onclick = event => frameOf(event) >= 0 && this.open(frameOf(event));
    element.onpointerover = event => frameOf(event) >= 0 && this.describe(frameOf(event));
    element.onpointerleave = () => this.describe(this.current);
    element.onkeydown = event => this.press(event);
    onWidth(element, () => this.draw());
  }

  show(graph, mode) {
    if (this.tree?.graph !== graph) {
      this.tree = new Tree(graph);
      this.zoom = this.current = 0;
    }
    this.mode = mode;
    while (this.zoom > 0 && this.tree.amount(this.zoom, mode) === 0) this.zoom = this.tree.parent[this.zoom];
    this.current = this.zoom;
    this.draw();
  }

  search(text) {
    let pattern = null;
    try {
      pattern = new RegExp(text, 'i');
    } catch {
      // Names such as (*T).Method are searched for as they are.
    }
    this.matching = text ? data.names.map(name => name.toLowerCase().includes(text.toLowerCase()) || pattern?.test(name)) : null;
    this.draw();
  }

  open(i) {
    this.zoom = this.current = i;
    this.draw();
    this.showSource(i);
    if (i > 0) revealSource();
  }

  showSource(i) {
    const {tree, mode} = this, {graph} = tree;
    if (i === 0) return byId('source').replaceChildren();
    for (const side of mode === CHANGE ? [AFTER, BEFORE] : [mode]) {
      const line = hottestLine(graph, side, tree.fn(i));
      if (line) return showSource(graph, side, line.file, line.number);
    }
    showNoSource(`This page has no source for ${shortName(data.names[tree.fn(i)])}.`);
  }

  press(event) {
    const {tree, mode, current} = this;
    const siblings = current === 0 ? [0] : tree.children(tree.parent[current], mode), place = siblings.indexOf(current);
    const moves = {ArrowUp: Math.max(0, tree.parent[current]), ArrowDown: tree.children(current, mode)[0], ArrowLeft: siblings[place - 1], ArrowRight: siblings[place + 1]};
    if (event.key === 'Enter' || event.key === ' ') {
      this.open(current);
    } else if (event.key === 'Escape') {
      this.open(0);
    } else if (event.key in moves) {
      this.current = moves[event.key] ?? current;
      if (!byId('frame-' + this.current)) this.zoom = this.current; // it is too narrow, or out of the zoom
      this.draw();
      byId('frame-' + this.current).scrollIntoView({block: 'nearest'});
    } else {
      return;
    }
    event.preventDefault();
  }

  draw() {
    const {tree, mode, element} = this, width = element.clientWidth, frames = [];
    let deepest = 0;
    const place = (i, left, share, style) => {
      frames.push(this.frame(i, left, share, share * width, style));
      deepest = Math.max(deepest, tree.depth(i));
    };
    for (let i = tree.parent[this.zoom]; i >= 0; i = tree.parent[i]) place(i, 0, 1, 'above');
    const whole = tree.amount(this.zoom, mode);
    for (const pending = [[this.zoom, 0]]; pending.length > 0 && whole > 0;) {
      let [i, left] = pending.pop();
      place(i, left, tree.amount(i, mode) / whole, '');
      for (const child of tree.children(i, mode)) {
        const share = tree.amount(child, mode) / whole;
        if (share * width >= NARROWEST) pending.push([child, left]);
        left += share;
      }
    }
    const room = html('div', {role: 'none', style: `height: ${(deepest + 1) * ROW}px`});
    for (const frame of frames) room.append(frame);
    element.replaceChildren(whole > 0 ? room : html('p', {}, 'This version has none of that.'));
    element.setAttribute('aria-activedescendant', 'frame-' + this.current);
    byId('reset').disabled = this.zoom === 0;
    this.describe(this.current);
    this.countMatches();
  }

  frame(i, left, share, pixels, style) {
    const {tree} = this, fn = tree.fn(i), styles = ['frame', style, i > 0 ? OWNERS[data.owners[fn]].style : ''];
    let label = i > 0 ? fitted(data.names[fn], pixels) : 'all', css = `left: ${100 * left}%; width: ${100 * share}%; top: ${tree.depth(i) * ROW}px;`;
    if (this.mode === CHANGE) {
      const change = tree.change(i), hasMoved = Math.abs(change) >= LEAST_CHANGE;
      styles.push(!hasMoved ? 'level' : change < 0 ? 'less' : 'more');
      css += `--strength: ${Math.round(15 + 60 * Math.abs(change))}%`;
      if (hasMoved) label = (change < 0 ? '▼ ' : '▲ ') + label;
    }
    if (this.matching && i > 0) styles.push(this.matching[fn] ? 'matched' : 'unmatched');
    if (i === this.current && i > 0) styles.push('current');
    return html('div', {id: 'frame-' + i, class: styles.join(' '), style: css, role: 'treeitem', 'aria-level': tree.depth(i) + 1, 'data-node': i},
      pixels > 34 || i === this.current ? label : '');
  }

  describe(i) {
    const {tree, mode} = this, {graph} = tree, {unit} = MEASURES[graph.measure];
    const amount = side => quantity(tree.amount(i, side), unit);
    let text = mode === CHANGE ? `From ${amount(BEFORE)} to ${amount(AFTER)}` : amount(mode);
    if (graph.each) text += ' ' + graph.each;
    if (mode !== CHANGE) text += ' · ' + percent(tree.share(i, mode));
    if (i > 0) text += ' · ' + OWNERS[data.owners[tree.fn(i)]].name;
    byId('frame').replaceChildren(html('code', {}, i > 0 ? data.names[tree.fn(i)] : 'all'), text);
  }

  countMatches() {
    const {tree, mode} = this;
    let amount = 0;
    for (let i = 1; this.matching && i < tree.end[0];) {
      if (this.matching[tree.fn(i)]) {
        amount += tree.amount(i, mode);
        i = tree.end[i];
      } else {
        i++;
      }
    }
    const share = (tree.graph.least ? 'at least ' : '') + percent(amount / tree.amount(0, mode));
    byId('matches').textContent = !this.matching ? '' : amount > 0 ? `Matches: ${share} of all` : 'No match';
  }
}
