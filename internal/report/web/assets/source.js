
// The amounts of a graph are in so many parts of their side's total.
const PARTS = 1e7;

const MEASURES = {
  cpu: {name: 'CPU', unit: 'ns'}, bytes: {name: 'Bytes', unit: 'B'}, allocs: {name: 'Allocations', unit: ''},
  live: {name: 'Live heap', unit: 'B'}, wait: {name: 'Waiting', unit: 'ns'}, goroutines: {name: 'Goroutines', unit: ''},
};

function linesOf(graph, side) {
  const flat = graph.lines[side] ?? [], lines = [];
  for (let i = 0; i < flat.length; i += 4) lines.push({fn: flat[i], file: flat[i + 1], number: flat[i + 2], share: flat[i + 3] / PARTS});
  return lines;
}

const hottestLine = (graph, side, fn) => linesOf(graph, side).filter(line => line.fn === fn).sort((a, b) => b.share - a.share)[0];

// showSource shows a file with each line's cost in a graph, and scrolls to one line.
function showSource(graph, side, fileIndex, current) {
  const file = data.files[fileIndex], {name, unit} = MEASURES[graph.measure], shares = new Map();
  for (const line of linesOf(graph, side)) {
    if (line.file === fileIndex) shares.set(line.number, Math.min(1, (shares.get(line.number) ?? 0) + line.share));
  }
  const body = html('tbody'), spacer = () => [html('td', {class: 'amount'}), html('td', {colspan: 2})];
  for (const part of file.parts) {
    if (part.first > 1) body.append(html('tr', {class: 'faint'}, ...spacer(), html('td', {}, '⋯')));
    part.lines.forEach((text, i) => {
      const number = part.first + i, share = shares.get(number);
      body.append(html('tr', number === current ? {class: 'current', 'aria-current': true} : {},
        html('td', {class: 'right amount'}, share ? quantity(share * graph.totals[side], unit) : ''),
        html('td', {class: 'right share', style: `--share: ${100 * (share ?? 0)}%`}, share ? percent(share) : ''),
        html('td', {class: 'right number'}, String(number)), html('td', {}, text)));
      for (const note of data.notes.filter(n => file.side === 0 && n.file === file.name && n.line === number)) {
        body.append(html('tr', {class: 'remark'}, ...spacer(), html('td', {}, html('div', {}, '↑ ', html('a', {href: '#' + note.id}, note.label), ': ', note.text))));
      }
    });
  }
  const version = graph.totals.length > 1 ? [' before', ' after'][side] : '';
  const scroller = html('div', {class: 'scroll', tabindex: 0}, html('table', {}, body));
  byId('source').replaceChildren(
    html('h3', {}, html('span', {class: 'place'}, file.name), html('span', {class: 'faint'}, `${version} · ${name} of each line, with all that it calls`)), scroller);
  scroller.scrollTop = (body.querySelector('.current')?.offsetTop ?? 0) - 140;
}

function showNoSource(text) {
  byId('source').replaceChildren(html('h3', {class: 'faint'}, text));
}

// revealSource scrolls no further than it must for the current line to be seen.
function revealSource() {
  byId('source').scrollIntoView({block: 'nearest'});
  byId('source').querySelector('.current')?.scrollIntoView({block: 'nearest', inline: 'start'});
}
