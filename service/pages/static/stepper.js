// The page that steps through a trace.

import { figure } from "./common.js";

const PAUSE = 600;

function start(root) {
  const steps = JSON.parse(root.dataset.steps);
  const rows = JSON.parse(root.dataset.rows);
  const last = steps.length - 1;
  const [slider, image, player] = ["input", "img", "[data-play]"].map((s) => root.querySelector(s));
  let wanted = 0;
  let isDrawing = false;
  let timer;

  function sentence(number) {
    const { pass, row } = steps[number];
    if (!number) return `The start. There ${last === 1 ? "is 1 update" : `are ${last} updates`} to come.`;
    const which = row in rows ? `Row ${row}, of class “${rows[row].class}”,` : `Row ${row}`;
    const cause = row ? `${which} ${root.dataset.cause}, so the weights moved by it.` : root.dataset.batch;
    return `Update ${number} of ${last}, in pass ${pass}. ${cause}`;
  }

  function describe(number) {
    const [before, after] = [Math.max(number - 1, 0), number].map((n) => steps[n].weights.flat());
    const values = rows[steps[number].row]?.values;
    const failure = image?.naturalWidth === 0 ? " Its picture could not be fetched." : "";
    root.querySelector(".lead").textContent = sentence(number) + failure;
    root.querySelectorAll("tbody tr").forEach(({ cells }, place) => {
      const change = +(after[place] - before[place]).toPrecision(5);
      cells[1].textContent = values ? figure(values[place % values.length]) : "";
      cells[2].textContent = number ? figure(before[place]) : "";
      cells[3].textContent = number ? `${change > 0 ? "+" : ""}${change}` : "";
      cells[4].textContent = figure(after[place]);
    });
  }

  // One picture is asked for at a time, and the words change with it.
  async function draw() {
    if (isDrawing) return;
    isDrawing = true;
    for (let shown = -1; shown !== wanted; ) {
      shown = wanted;
      if (image) {
        image.src = `${root.dataset.plot}?update=${shown}`;
        await image.decode().catch(() => play(false));
      }
      describe(shown);
    }
    isDrawing = false;
    history.replaceState(null, "", `#${wanted}`);
  }

  function go(number) {
    slider.value = wanted = Math.min(Math.max(number, 0), last);
    return draw();
  }

  function play(isOn) {
    clearTimeout(timer);
    player.textContent = isOn ? "Pause" : "Play";
    timer = isOn ? setTimeout(advance, PAUSE) : undefined;
  }

  async function advance() {
    await go(wanted + 1);
    if (timer) play(wanted < last);
  }

  function jump(number) {
    play(false);
    go(number);
  }

  slider.addEventListener("input", () => jump(+slider.value));
  for (const button of root.querySelectorAll("[data-step]")) {
    button.addEventListener("click", () => jump(wanted + +button.dataset.step));
  }
  player.addEventListener("click", () => {
    if (!timer && wanted === last) go(0);
    play(!timer);
  });
  go(parseInt(location.hash.slice(1)) || 0);
}

document.querySelectorAll("#stepper").forEach(start);
