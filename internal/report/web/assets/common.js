
// Text reaches the page only through append and textContent, never as markup.

const data = JSON.parse(document.getElementById('data').textContent);
const byId = id => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const threeDigits = n => String(Number(n.toPrecision(3)));

function quantity(value, unit) {
  if (unit === '%') return threeDigits(value) + '%';
  if (unit === 'nines') return 'p' + Number((100 - 100 / 10 ** value).toFixed(Math.max(0, Math.ceil(value - 1.01))));
  if (value === 0) return '0';
  if (unit === 'ns' && value >= 120e9) return value >= 7200e9 ? threeDigits(value / 3600e9) + ' h' : threeDigits(value / 60e9) + ' min';
  const scales = {ns: [' ns', ' µs', ' ms', ' s'], B: [' B', ' kB', ' MB', ' GB', ' TB']}[unit] ?? ['', 'k', 'M', 'G'].map(prefix => prefix + unit);
  let scale = 0;
  for (; value >= 999.5 && scale < scales.length - 1; scale++) value /= 1000;
  return threeDigits(value) + scales[scale];
}

const percent = share => share > 0 && share < 0.0001 ? '<0.01%' : (100 * share).toFixed(share < 0.01 ? 2 : 1) + '%';

// onWidth calls draw whenever an element has a new width, as it does when it is unfolded.
function onWidth(element, draw) {
  let last = 0;
  new ResizeObserver(() => {
    if (element.clientWidth > 0 && element.clientWidth !== last) requestAnimationFrame(draw);
    last = element.clientWidth;
  }).observe(element);
}
