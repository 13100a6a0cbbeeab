
// A scale maps values to 0..1, and has round ticks.

function linearScale(top, unit, mostTicks, roundsUp) {
  let step = 10 ** Math.floor(Math.log10(top / mostTicks));
  step *= [1, 2, 5, 10].find(factor => top / (step * factor) <= mostTicks);
  if (unit === 'ns' && step > 20e9) step = 1e9 * ([30, 60, 120, 300, 600, 1800, 3600].find(s => s * 1e9 >= step) ?? 3600 * Math.ceil(step / 3600e9));
  if (unit === '') step = Math.max(step, 1);
  if (roundsUp) top = step * Math.ceil(top / step);
  const ticks = Array.from({length: Math.floor(top / step + 1e-9) + 1}, (_, i) => i * step);
  return {ticks, at: value => value / top};
}

function logScale(bottom, top) {
  const from = Math.floor(Math.log10(bottom)), to = Math.ceil(Math.log10(top));
  return {isLog: true, ticks: Array.from({length: to - from + 1}, (_, i) => 10 ** (from + i)), at: value => (Math.log10(value) - from) / (to - from)};
}

function scalesOf(chart, width) {
  const points = chart.series.flatMap(s => s.parts.flat());
  const right = Math.max(...points.map(p => p[0])), top = Math.max(...points.map(p => p[1])), bottom = Math.min(...points.map(p => p[1]));
  const x = chart.x === 'nines'
    ? {ticks: [Math.log10(2), 1, 2, 3, 4, 5, 6, 7].filter(n => n <= right), at: value => value / right}
    : linearScale(right, chart.x, Math.max(2, width / 90), false);
  return [x, chart.y === 'ns' && bottom > 0 && top > 30 * bottom ? logScale(bottom, top) : linearScale(top, chart.y, 5, true)];
}

function drawChart(figure, chart) {
  const margin = {left: 58, right: 16, top: 10, bottom: 24};
  const width = figure.clientWidth - margin.left - margin.right, height = 220 - margin.top - margin.bottom;
  const [xScale, yScale] = scalesOf(chart, width);
  const x = value => margin.left + width * xScale.at(value), y = value => margin.top + height * (1 - yScale.at(value));

  const plot = svg('svg', {role: 'img', tabindex: 0, 'aria-label': chart.title + '. The left and right arrow keys read its values.'});
  for (const tick of yScale.ticks) {
    plot.append(svg('line', {class: 'grid', x1: margin.left, x2: margin.left + width, y1: y(tick), y2: y(tick)}),
      svg('text', {x: margin.left - 8, y: y(tick) + 4, 'text-anchor': 'end'}, quantity(tick, chart.y)));
  }
  for (const tick of xScale.ticks) {
    plot.append(svg('line', {class: 'grid', x1: x(tick), x2: x(tick), y1: margin.top + height, y2: margin.top + height + 4}),
      svg('text', {x: x(tick), y: margin.top + height + 18, 'text-anchor': 'middle'}, quantity(tick, chart.x)));
  }
  const values = chart.series.map(() => html('b')), place = html('span', {class: 'faint'});
  const legend = html('p', {class: 'legend', 'aria-live': 'polite'});
  chart.series.forEach((series, i) => {
    const place = p => x(p[0]).toFixed(1) + ' ' + y(p[1]).toFixed(1);
    const lines = series.parts.filter(part => part.length > 1), dots = series.parts.filter(part => part.length === 1);
    plot.append(svg('path', {class: series.class + (lines.flat().length > width / 2 ? ' dense' : ''), d: lines.map(part => 'M' + part.map(place).join('L')).join('')}),
      svg('path', {class: series.class + ' dots', d: dots.map(([p]) => `M${place(p)}h0`).join('')}));
    legend.append(html('span', {}, ...chart.hasLegend ? [svg('svg', {'aria-hidden': true}, svg('path', {class: series.class, d: 'M0 4H22'})), series.name, ' '] : [], values[i]));
  });
  legend.append(place);

  const cursor = svg('line', {class: 'cursor', y1: margin.top, y2: margin.top + height, visibility: 'hidden'});
  const stops = [...new Set(chart.series.flatMap(s => s.parts.flat().map(p => p[0])))].sort((a, b) => a - b);
  const nearest = (items, distance) => items.reduce((best, item) => distance(item) < distance(best) ? item : best);
  let stop = -1;
  const read = next => {
    const at = stops[stop = next], isOn = at !== undefined;
    fill(cursor, isOn ? {x1: x(at), x2: x(at), visibility: 'visible'} : {visibility: 'hidden'}, []);
    place.textContent = isOn ? 'at ' + quantity(at, chart.x) : '';
    chart.series.forEach((s, i) => {
      const part = s.parts.find(part => part[0][0] <= at && at <= part.at(-1)[0]);
      values[i].textContent = part ? quantity(nearest(part, p => Math.abs(p[0] - at))[1], chart.y) : isOn ? '–' : '';
    });
  };
  plot.onpointermove = event => read(stops.indexOf(nearest(stops, at => Math.abs(x(at) - event.clientX + plot.getBoundingClientRect().left))));
  plot.onpointerleave = plot.onblur = () => read(-1);
  plot.onkeydown = event => {
    const next = {ArrowLeft: Math.max(0, stop - 1), ArrowRight: Math.min(stops.length - 1, stop + 1), Home: 0, End: stops.length - 1}[event.key];
    if (next === undefined) return;
    event.preventDefault();
    read(next);
  };
  plot.append(cursor);
  figure.replaceChildren(html('figcaption', {}, chart.title, html('span', {class: 'faint'}, yScale.isLog ? ', on a log scale' : '')), legend, plot);
}
