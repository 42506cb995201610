// The viewer in a real browser.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { BINARY, launch, view } from "./harness.js";

/** Nothing moves until it is touched. Its nodes are numbered with z fastest, so the last is its far top corner. */
const BEAM = `gravity = [0, 0, 0]
solid.beam = { box = { size = [1, 0.2, 0.2], cells = [10, 3, 3] }, element = "linear", young = 1e5, poisson = 0.3, density = 1000 }
pin.wall.box = { min = [0, -1, -1], max = [0, 1, 1] }
time = { dt = 0.002, steps = 5 }
`;
const [TIP, ON_TIP] = [175, [0.98, 0.18, 0.2]];

const browser = await launch();
after(() => browser.close());

/** A test that also fails on any error in the console, and on any request to elsewhere. */
function viewing(name, experiment, body) {
  test(name, async () => {
    const viewer = await view(browser, experiment);
    try {
      await body(viewer);
      assert.deepEqual(viewer.errors, []);
    } finally {
      await viewer.close();
    }
  });
}

/** The share of the canvas that is coloured, as a body is and the ground is not. */
async function colored({ page, drawn }) {
  await drawn();
  const png = await page.screenshot({ clip: { x: 0, y: 70, width: 690, height: 510 } });
  return page.evaluate(async (bytes) => {
    const picture = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
    const pen = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
    pen.drawImage(picture, 0, 0);
    const { data } = pen.getImageData(0, 0, picture.width, picture.height);
    return data.filter((red, index) => index % 4 === 0 && Math.abs(red - data[index + 2]) > 35).length / (data.length / 4);
  }, [...png]);
}

async function drag({ page }, from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 6 });
}

const distance = (a, b) => Math.hypot(...a.map((part, axis) => part - b[axis]));

viewing("the canvas shows the body, and T opens it into a wireframe", BEAM, async (viewer) => {
  const solid = await colored(viewer);
  assert.ok(solid > 0.03 && solid < 0.5, `${solid}`);
  await viewer.page.keyboard.press("t");
  // Edges along the axes, across the faces and through the cells.
  await viewer.until(({ seen }) => seen.shapes[0].wires.length === 2 * (424 + 339 + 90));
  const wired = await colored(viewer);
  assert.ok(wired > 0.005 && wired < 0.95 * solid, `${wired} of ${solid}`);
  await viewer.page.keyboard.press("t");
  await viewer.until(({ seen }) => seen.shapes[0].wires.length === 0);
});

viewing("a drag moves nodes, and letting go frees them", BEAM, async (viewer) => {
  const [x, y] = await viewer.pixelAt(ON_TIP);
  await drag(viewer, [x, y], [x, y - 80]);
  await viewer.until(({ seen, camera }, [tip, y]) => camera.projector()(seen.frame.panes[0].points.slice(4 * tip))[1] < y - 70, [TIP, y]);
  assert.deepEqual(await viewer.place(0), [0, 0, 0]);
  await viewer.page.mouse.up();
  await viewer.until(({ seen }, tip) => seen.frame.panes[0].held === null && seen.frame.panes[0].points[4 * tip + 1] < 0.2, TIP);
});

viewing("a click pokes, and pause, step and reset do as they say", BEAM, async ({ page, until, read, pixelAt, drawn }) => {
  await page.click("#play");
  await until(({ seen }) => !seen.settings.playing);
  await page.mouse.click(...(await pixelAt(ON_TIP)));
  await until(({ seen }) => seen.frame.panes[0].energies[0] > 0.1);
  const { time, steps } = await read(({ seen }) => ({ time: seen.frame.time, steps: seen.frame.steps }));
  await page.keyboard.press("n");
  await until(({ seen }, steps) => seen.frame.steps > steps, steps);
  await drawn();
  assert.ok(Math.abs((await read(({ seen }) => seen.frame.time)) - time - 0.002) < 1e-9);
  await page.click("#reset");
  await until(({ seen }) => seen.frame.time === 0 && seen.frame.panes[0].energies[0] === 0);
});

viewing("the camera looks around, orbits after C, walks and zooms", BEAM, async (viewer) => {
  const { page, read } = viewer;
  const pose = () => read(({ camera }) => ({ eye: camera.eye, focus: camera.focus, distance: camera.distance }));
  const turned = async () => {
    const before = await pose();
    await drag(viewer, [30, 120], [90, 130]);
    await page.mouse.up();
    const now = await pose();
    return [distance(before.eye, now.eye) > 0.01, distance(before.focus, now.focus) > 0.01];
  };
  assert.deepEqual(await turned(), [false, true]);
  await page.keyboard.press("c");
  assert.deepEqual(await turned(), [true, false]);
  const before = await pose();
  await page.keyboard.press("w", { delay: 200 });
  assert.ok(distance((await pose()).eye, before.focus) < 0.97 * before.distance);
  await page.mouse.wheel(0, 300);
  await viewer.until(({ camera }, distance) => camera.distance > 1.2 * distance, before.distance);
  await page.keyboard.press("h");
  assert.match(await page.innerText("#help"), /toggles orbit/);
});

viewing("stiffened, the explicit beam explodes beside the implicit one", BEAM.replace("[0, 0, 0]", "[0, -1, 0]"), async (viewer) => {
  const { page, until, read } = viewer;
  await until(({ seen }) => seen.frame.time > 0.1);
  await page.selectOption("#integrator", "verlet");
  await page.selectOption("#second", "bdf2");
  await until(({ seen }) => seen.frame.panes.map(({ name }) => name).join() === "verlet,bdf2");
  assert.ok(await read(({ seen }) => seen.frame.starts === 1 && seen.frame.panes.every(({ stopped }) => !stopped)));
  await page.dblclick("#stiffness");
  await page.keyboard.type("1e2\n");
  assert.match(await page.innerText("#panes .stopped:not([hidden])"), /verlet diverged/);
  await until(({ seen }, time) => seen.frame.time > time + 0.1 && !seen.frame.panes[1].stopped, await read(({ seen }) => seen.frame.time));
  await page.click("#panes .stopped:not([hidden]) button");
  await until(({ seen }) => seen.frame.starts === 2);
});

viewing("it saves an experiment that runs, and bakes the shape", "cantilever", async ({ page, until, folder }) => {
  await page.selectOption("#integrator", "bdf2");
  await until(({ seen }) => seen.frame.panes[0].name === "bdf2");
  await page.click("#save");
  await until(({ seen }) => seen.settings.notice.includes("saved-1.toml"));
  assert.match(execFileSync(BINARY, ["run", "out/saved-1.toml", "--set", "time.steps=2"], { cwd: folder, encoding: "utf8" }), /bdf2 took 2/);
  await page.click("#bake");
  await until(({ seen }) => seen.settings.notice.includes("baked-1.obj"));
  assert.match(readFileSync(join(folder, "out/baked-1.obj"), "utf8"), /^v .*\nf /m);
});

viewing("a saved file is read again, with its errors and its title as text", BEAM, async ({ page, write, until }) => {
  const markup = "<img src=x onerror=alert(1)>";
  write(BEAM.replace("young", `"${markup}"`));
  assert.match(await page.innerText("#error:not([hidden])"), /case.toml, line 2.*<img src=x/);
  write(`title = "${markup}"\n${BEAM.replace("[10, 3, 3]", "[4, 3, 3]")}`);
  await until(({ seen }) => seen.shapes[0].nodes === 80 && !seen.settings.error);
  assert.deepEqual([await page.innerText("#title"), await page.locator("img").count(), await page.isHidden("#error")], [markup, 0, true]);
});

viewing("a linkage follows a drag, and an arrow key changes a length", "jansen-fit", async (viewer) => {
  const { page, until, read, place, pixelAt } = viewer;
  await page.click("#play");
  await page.click("#reset");
  await until(({ seen }) => seen.frame.starts === 2 && !seen.settings.playing);
  await drag(viewer, await pixelAt([15, 0, 0]), await pixelAt([0, 20, 0]));
  await until(({ seen }) => Math.hypot(seen.frame.panes[0].points[8], seen.frame.panes[0].points[9] - 15) < 0.1);
  await page.mouse.up();
  const [pin, upper, error] = [await place(2), await place(3), await page.innerText("#panes .readout")];
  assert.ok(Math.abs(distance(pin, upper) - 50) < 1e-4 && error.includes("RMS error 5.137"), error);
  await page.mouse.click(...(await pixelAt(pin.map((part, axis) => (part + upper[axis]) / 2))));
  await page.keyboard.press("ArrowUp");
  await until(({ seen }) => seen.shapes[0].sketch.lengths[1].length > 50.4);
  assert.ok(Math.abs(distance(await place(2), await place(3)) - 50.5) < 1e-4);
  assert.doesNotMatch(await read(({ seen }) => seen.frame.panes[0].readout), /5\.137/);
});

viewing("it follows a tear", "tear", async (viewer) => {
  await viewer.until(({ seen }) => seen.shapes[0].nodes > 41 * 29 + 5);
  assert.ok((await colored(viewer)) > 0.05);
});

for (const experiment of ["hair", "ensemble", "balloon"]) {
  viewing(`it draws ${experiment}`, experiment, async (viewer) => assert.ok((await colored(viewer)) > 0.003));
}
