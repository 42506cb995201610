// Records clip.gif, in which a beam is poked and dragged: STIFFSTEP=BINARY node results/viewer/record.js
//
// The run is paused and stepped between the pictures, so the clip is at real speed however slowly they are taken. It needs ffmpeg.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { launch, view } from "../../tests/browser/harness.js";

const [DT, STEPS_PER_PICTURE] = [0.01, 7];

const browser = await launch();
const options = ["time.integrator=bdf2", `time.dt=${DT}`, "time.start=static", "solid.beam.young=2e6", "solid.beam.rayleigh.mass=1"];
const { page, read, until, drawn, pixelAt, folder, close } = await view(browser, "cantilever", {
  options: options.flatMap((setting) => ["--set", setting]),
  viewport: { width: 1040, height: 620 },
});
await page.click("#play");
await page.click("#reset");
await until(({ seen }) => seen.frame.starts === 2);
let pictures = 0;

/** @param {number} count @param {(share: number) => Promise<void>} [before] Each picture. */
async function film(count, before) {
  for (let picture = 1; picture <= count; picture++) {
    await before?.(picture / count);
    await page.evaluate((steps) => [...Array(steps)].forEach(() => document.getElementById("step").click()), STEPS_PER_PICTURE);
    await until(({ seen }, time) => seen.frame.time > time, (++pictures * STEPS_PER_PICTURE - 0.5) * DT);
    await drawn();
    await page.screenshot({ path: join(folder, `${pictures}.png`) });
  }
}

/** The pixel of the node that is nearest to a place at rest. @param {number[]} place */
async function pixelOf(place) {
  const now = await read(({ seen }, place) => {
    const { rest, nodes } = seen.shapes[0];
    const distances = [...Array(nodes).keys()].map((node) => Math.hypot(...place.map((part, axis) => part - rest[4 * node + axis])));
    const node = distances.indexOf(Math.min(...distances));
    return [...seen.frame.panes[0].points.slice(4 * node, 4 * node + 3)];
  }, place);
  return pixelAt(now);
}

await film(3);
await page.mouse.click(...(await pixelOf([0.95, 0.1, 0.2])));
await film(16);
const [x, y] = await pixelOf([0.95, 0.1, 0.2]);
await page.mouse.move(x, y);
await page.mouse.down();
await film(20, (share) => page.mouse.move(x + 40 * Math.sin(3 * share) - 70 * share ** 2, y - 190 * Math.sin(1.6 * share)));
await page.mouse.up();
await film(22);
const filter = "scale=780:-1:flags=lanczos,split[a][b];[a]palettegen=128[p];[b][p]paletteuse=dither=none";
const rate = String(1 / (DT * STEPS_PER_PICTURE));
execFileSync("ffmpeg", ["-y", "-loglevel", "error", "-framerate", rate, "-i", join(folder, "%d.png"), "-vf", filter, "results/viewer/clip.gif"]);
await close();
await browser.close();
