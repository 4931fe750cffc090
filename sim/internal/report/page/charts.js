// What the charts share: colours, axes, and one period of time that they all show.

const PALETTE = ['#3b6fd4', '#2aa198', '#8a63d2', '#7fb24a', '#d670ad', '#57b8e8', '#9c7551', '#25447f', '#1d6b55'];
const [INK, GREY, AMBER, RED, GREEN] = ['#1b2433', '#aab2c0', '#f2b134', '#d92b2b', '#17784a'];
const colour = (index) => PALETTE[index % PALETTE.length];

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.color = '#5b6678';
Chart.defaults.borderColor = '#edf0f4';
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Object.assign(Chart.defaults.interaction, {mode: 'index', intersect: false});
Chart.defaults.plugins.legend.position = 'bottom';
Object.assign(Chart.defaults.plugins.legend.labels, {boxWidth: 10, boxHeight: 10});

// Returns a chart and the box that holds it. The name labels it for screen readers.
function plot(name, config) {
  const canvas = el('canvas', {role: 'img', ariaLabel: name});
  const box = el('div', {className: 'plot'}, canvas);
  return {box, chart: new Chart(canvas, config)};
}

const titled = (text) => ({display: true, text});
const labelled = (write) => ({callbacks: {label: (item) => `${item.dataset.label}: ${write(item.parsed.y)}`}});

const TIME_STEPS = [1, 5, 15, 30, 60, 300, 900, 1800, ...[1, 2, 3, 6, 12].map((hours) => hours * 3600),
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000].map((days) => days * 86400)];

// An axis in seconds, with ticks at round times.
function timeAxis(more) {
  return {
    type: 'linear',
    ticks: {callback: duration, maxRotation: 0},
    afterBuildTicks(axis) {
      const step = TIME_STEPS.find((size) => (axis.max - axis.min) / size <= 8) ?? axis.max;
      axis.ticks = [];
      for (let value = Math.ceil(axis.min / step) * step; value <= axis.max; value += step) axis.ticks.push({value});
    },
    ...more,
  };
}

function valueAxis(unit, title) {
  const common = {beginAtZero: true, title: titled(title)};
  return unit === 'seconds' ? timeAxis(common) : {...common, ticks: {callback: WRITERS[unit], maxTicksLimit: 6}};
}

// Bars of waits. A series is {label, data, backgroundColor}.
function waitBars(name, labels, series) {
  return plot(name, {
    type: 'bar',
    data: {labels, datasets: series.map((one) => ({...one, maxBarThickness: 36}))},
    options: {scales: {x: {grid: {display: false}}, y: valueAxis('seconds', 'Wait')}, plugins: {tooltip: labelled(duration)}},
  }).box;
}

// The stretch of a run that its charts show. Dragging across any of them narrows it for all.
class Period {
  #watchers = [];

  constructor(end) {
    this.end = Math.max(end, 1);
    this.show(0, this.end);
  }

  show(from, to) {
    this.from = Math.max(0, from);
    this.to = Math.max(Math.min(to, this.end), this.from + 1);
    this.#watchers.forEach((watcher) => watcher());
  }

  // Calls the watcher now, and after each change.
  watch(watcher) {
    this.#watchers.push(watcher);
    watcher();
  }

  // A chart over time. Its datasets come from a function, which is asked again when the period changes.
  plot(name, {scales, plugins, drawers, ...options}, datasets) {
    const onZoomComplete = ({chart}) => this.show(chart.scales.x.min, chart.scales.x.max);
    const {box, chart} = plot(name, {
      type: 'line',
      plugins: drawers,
      options: {
        parsing: false,
        elements: {point: {radius: 0}, line: {borderWidth: 1.5, stepped: true}},
        scales: {x: timeAxis({grid: {display: false}}), ...scales},
        plugins: {
          zoom: {zoom: {mode: 'x', drag: {enabled: true, threshold: 5, drawTime: 'afterDraw'}, onZoomComplete}},
          tooltip: {callbacks: {...labelled(number).callbacks, title: ([item]) => duration(item.parsed.x)}},
          ...plugins,
        },
        ...options,
      },
    });
    const redraw = () => {
      Object.assign(chart.options.scales.x, {min: this.from, max: this.to});
      chart.data.datasets = datasets();
      chart.update();
    };
    this.watch(redraw);
    return {box, chart, redraw};
  }

  // Returns the samples that cover the period, and one more to end the line.
  samples({samples, stepSeconds}) {
    return samples.filter(({seconds}) => seconds > this.from - stepSeconds && seconds < this.to + stepSeconds);
  }

  // Returns one value of the samples as points, averaged down to as many as a chart can show.
  points(timeline, value) {
    const samples = this.samples(timeline);
    const size = Math.ceil(samples.length / 400);
    const points = [];
    for (let i = 0; i < samples.length; i += size) {
      const group = samples.slice(i, i + size);
      points.push({x: group[0].seconds, y: group.reduce((sum, sample) => sum + value(sample), 0) / group.length});
    }
    if (points.at(-1)?.x < this.to) points.push({x: this.to, y: points.at(-1).y});
    return points;
  }
}
