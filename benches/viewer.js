// Times the beam of 15,360 elements with a page attached, beside `stiffstep run`: STIFFSTEP=BINARY node benches/viewer.js
//
// Where there is no graphics card, Chromium draws on the processor. So the solver is timed on one core with the browser
// on another, as it would be beside a card, and then with both sharing two cores. Exits 0 if the first keeps 80%.

import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { BINARY, launch, view } from "../tests/browser/harness.js";

const [ROUNDS, SECONDS] = [4, 5];

/** The wall sways, so that the steps never get easier. */
const BEAM = `format = 1 # linear elements
solid.beam = { box = { size = [1, 0.2, 0.2], cells = [40, 8, 8] }, young = 1e6, poisson = 0.45, density = 1000 }
pin.wall = { box = { min = [0, -1, -1], max = [0, 1, 1] }, move.offset = [0, 0, "0.05*sin(4*t)"] }
time = { dt = "1/60", steps = 1 }
`;

/** @type {(cores: string) => string[]} */
const on = (cores) => ["taskset", "--cpu-list", cores];

/**
 * The steps a second with the page and without it, over the same steps, and the frames a second.
 * @param {import("playwright-core").Browser} browser @param {string} cores The solver's. @param {string} drawing The browser's.
 */
async function round(browser, cores, drawing) {
  const options = ["--threads", String(cores.split(",").length)];
  const { page, read, until, folder, close } = await view(browser, BEAM, { options, wrapper: on(cores) });
  // Its rasteriser picks cores for its own threads as they start, so they are moved afterwards.
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  for (const { id } of [...processInfo, { id: process.pid }]) {
    spawnSync("taskset", ["--all-tasks", "--cpu-list", "--pid", drawing, String(id)]);
  }
  await page.selectOption("#pace", "0");
  await until(({ seen }) => seen.settings.pace === 0 && seen.frame.steps > 30);
  const frames = await read(async ({ seen }, seconds) => {
    const frames = [seen.frame];
    while (seen.frame.clock < frames[0].clock + seconds) {
      await new Promise(requestAnimationFrame);
      if (seen.frame !== frames.at(-1)) frames.push(seen.frame);
    }
    return frames.map(({ steps, clock }) => ({ steps, clock }));
  }, SECONDS);
  await page.close();
  const [first, last] = [frames[0], frames.at(-1)];
  const [before, after] = [first, last].map(({ steps }) => {
    const [command, ...words] = [...on(cores), BINARY, "run", join(folder, "case.toml"), "--out", join(folder, "alone"), "--json"];
    return JSON.parse(execFileSync(command, [...words, ...options, "--set", `time.steps=${steps}`], { encoding: "utf8" })).seconds.stepping;
  });
  await close();
  const [steps, seconds] = [last.steps - first.steps, last.clock - first.clock];
  return { watched: steps / seconds, alone: steps / (after - before), frames: (frames.length - 1) / seconds };
}

console.log("solver on  browser on  steps/s watched  alone  ratio  frames/s");
for (const [solver, drawing] of [["0", "1"], ["0,1", "0,1"]]) {
  const [browser, rounds] = [await launch(), []];
  while (rounds.length < ROUNDS) rounds.push(await round(browser, solver, drawing));
  await browser.close();
  const [watched, alone, frames] = ["watched", "alone", "frames"].map((key) => Math.max(...rounds.map((own) => own[key])));
  const cells = [[solver, 9], [drawing, 12], [watched.toFixed(1), 17], [alone.toFixed(1), 7], [(watched / alone).toFixed(2), 7], [frames.toFixed(1), 10]];
  console.log(cells.map(([text, width]) => text.padStart(width)).join(""));
  if (solver === "0" && watched < 0.8 * alone) process.exitCode = 1;
}
