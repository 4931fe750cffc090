// Uses a report as a reader would, and logs what it saw for browser_test.go.
(async () => {
  const sight = {faults: []};
  addEventListener('error', (event) => sight.faults.push(event.message));
  addEventListener('unhandledrejection', (event) => sight.faults.push(String(event.reason)));
  addEventListener('securitypolicyviolation', (event) => sight.faults.push(`blocked ${event.violatedDirective} ${event.blockedURI}`));
  const frame = () => new Promise(requestAnimationFrame);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const chart = (name) => Chart.getChart(document.querySelector(`canvas[aria-label="${name}"]`));

  try {
    while (!document.querySelector('input') && !sight.faults.length) await frame();
    all('nav button').reverse().forEach((tab) => tab.click());
    while (all('canvas').some((canvas) => canvas.clientWidth < 320)) await frame();
    await frame();

    const colourful = (canvas) => new Uint32Array(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height * 0.8).data.buffer)
      .filter((pixel) => pixel >>> 24 === 255 && Math.abs((pixel & 255) - (pixel >> 16 & 255)) > 40).length > 20;
    sight.charts = all('canvas').filter(colourful).map((canvas) => canvas.ariaLabel);
    sight.answer = document.querySelector('.answer p')?.textContent;
    sight.tabs = all('nav button').length;
    sight.text = document.querySelector('main').textContent;
    sight.idle = chart('Idle GPU-hours by cause').data.datasets[0].data.map(Math.round);

    const search = document.querySelector('input');
    search.value = 'WID completed';
    search.dispatchEvent(new Event('input'));
    sight.found = all('td button').map((button) => button.textContent);

    const {canvas} = chart('GPUs in use by queue');
    const {left, top, width} = canvas.getBoundingClientRect();
    for (const [type, share] of [['mousedown', 0.4], ['mousemove', 0.6], ['mouseup', 0.6]]) {
      canvas.dispatchEvent(new MouseEvent(type, {bubbles: true, clientX: left + share * width, clientY: top + 60}));
    }
    const {min, max} = chart('Node timeline').scales.x;
    sight.zoomed = min > 3000 && max < 7800;
    sight.injected = document.getElementById('injected') !== null;
  } catch (error) {
    sight.faults.push(String(error));
  }
  console.log(`SIGHT ${JSON.stringify(sight)} END`);
})();
