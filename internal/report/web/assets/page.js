
function setUpProfiles() {
  const flame = new Flame(byId('flame')), workloads = byId('workloads');
  const keyOf = graph => graph.package + ' ' + graph.workload;
  const choose = (element, labels, chosen, pick) => {
    const hadFocus = element.contains(document.activeElement);
    element.replaceChildren(...labels.map((label, i) => Object.assign(html('button', {type: 'button', 'aria-pressed': i === chosen}, label), {onclick: () => pick(i)})));
    element.hidden = labels.length === 0;
    if (hadFocus) element.children[chosen].focus();
  };
  const show = (graph, mode) => {
    const isSided = graph.totals.length > 1, fellows = data.graphs.filter(other => keyOf(other) === keyOf(graph));
    mode = isSided ? mode ?? CHANGE : BEFORE;
    workloads.value = keyOf(graph);
    choose(byId('measures'), fellows.map(other => MEASURES[other.measure].name), fellows.indexOf(graph), i => show(fellows[i], isSided ? mode : undefined));
    choose(byId('modes'), isSided ? ['Before', 'After', 'Change'] : [], mode, i => show(graph, i));
    const key = (style, text) => html('span', {class: 'frame ' + style}, text);
    byId('legend').replaceChildren(...mode === CHANGE
      ? [key('less', '▼ less'), key('level', 'about the same'), key('more', '▲ more'), html('span', {class: 'faint'}, 'Width is before plus after. Your code is bold.')]
      : [2, 3, 1, 0].filter(owner => data.owners.includes(owner)).map(owner => key(OWNERS[owner].style, OWNERS[owner].name)));
    byId('thinned').textContent = graph.least ? `To keep the page small, frames under ${threeDigits(100 * graph.least)}% are left out.` : '';
    flame.show(graph, mode);
    flame.showSource(flame.current);
  };

  const firsts = data.graphs.filter((graph, i) => data.graphs.findIndex(other => keyOf(other) === keyOf(graph)) === i);
  const hasPackages = firsts.some(graph => graph.package !== firsts[0].package);
  for (const graph of firsts) workloads.append(html('option', {value: keyOf(graph)}, graph.workload + (hasPackages && graph.package ? ' in ' + graph.package : '')));
  workloads.hidden = firsts.length === 1;
  workloads.onchange = () => show(firsts[workloads.selectedIndex]);
  byId('search').oninput = event => flame.search(event.target.value);
  byId('reset').onclick = () => { flame.open(0); byId('flame').focus(); };
  document.addEventListener('keydown', event => {
    if (event.key !== '/' || event.target === byId('search') || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    byId('search').focus();
  });

  const buttons = [...document.querySelectorAll('button[data-file]')];
  const graphFor = ({workload, measure, file, side}) => {
    const named = data.graphs.filter(graph => graph.workload === workload), candidates = named.length > 0 ? named : data.graphs;
    const withFile = candidates.filter(graph => linesOf(graph, side).some(line => data.files[line.file].name === file));
    return withFile.find(graph => graph.measure === measure) ?? withFile[0] ?? candidates[0];
  };
  const showLine = link => {
    const side = Number(link.side), graph = graphFor({...link, side});
    show(graph, side);
    showSource(graph, side, data.files.findIndex(file => file.name === link.file && file.side === side), Number(link.line));
  };
  for (const button of buttons) {
    button.onclick = () => {
      showLine(button.dataset);
      revealSource();
      byId('source').focus({preventScroll: true});
    };
  }
  const sided = data.graphs.find(graph => graph.totals.length > 1);
  if (sided || buttons.length === 0) {
    show(sided ?? data.graphs[0]);
  } else {
    showLine(buttons[0].dataset);
  }
}

function setUpTheme() {
  const root = document.documentElement.dataset, button = byId('theme');
  const other = () => (root.theme ? root.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches) ? 'light' : 'dark';
  const label = () => button.textContent = other() === 'dark' ? 'Dark' : 'Light';
  button.onclick = () => { root.theme = other(); label(); };
  label();
}

// The text comes from the link that downloads it, which has its exact bytes.
function setUpCopy(button) {
  const status = button.nextElementSibling, encoded = button.previousElementSibling.href.split(',')[1];
  button.onclick = async () => {
    const text = new TextDecoder('utf-8', {ignoreBOM: true}).decode(Uint8Array.from(atob(decodeURIComponent(encoded)), c => c.charCodeAt(0)));
    try {
      await navigator.clipboard.writeText(text);
      status.textContent = 'Copied.';
    } catch {
      status.textContent = 'The browser does not allow copying here. Download it instead.';
    }
  };
}

// A table that is too wide takes the focus, so that the arrow keys can scroll it.
function setUpScrolling(box) {
  const update = () => {
    const isWide = box.scrollWidth > box.clientWidth;
    for (const [name, value] of Object.entries({tabindex: 0, role: 'group', 'aria-label': 'A table that scrolls sideways'})) {
      if (isWide) box.setAttribute(name, value); else box.removeAttribute(name);
    }
  };
  update();
  onWidth(box, update);
}

setUpTheme();
document.querySelectorAll('button.copy').forEach(setUpCopy);
document.querySelectorAll('.scroll').forEach(setUpScrolling);
for (const figure of document.querySelectorAll('figure[data-chart]')) {
  const draw = () => drawChart(figure, data.charts[figure.dataset.chart]);
  if (figure.clientWidth > 0) draw();
  onWidth(figure, draw);
}
if (byId('flame')) setUpProfiles();
