// The page. It asks for a frame only once it has drawn the last, so a slow page drops frames and the solver never waits.

import { Camera } from "./camera.js";
import { Chart, fittedPen } from "./chart.js";
import { connect } from "./connection.js";
import { Controls, element, showError } from "./controls.js";
import { Hands } from "./hands.js";
import { Model } from "./model.js";
import { drawOverlay } from "./overlay.js";
import { Renderer } from "./renderer.js";
import { Scenery } from "./scenery.js";

/** Of the first view, in radians. They are those of the videos. */
const ANGLES = { bodies: { yaw: 0.6, pitch: 0.33 }, linkage: { yaw: 0, pitch: 0.08 } };

const [scene, overlay, plot] = ["scene", "overlay", "chart"].map((id) => /** @type {HTMLCanvasElement} */ (element(id)));
const gl = scene.getContext("webgl2", { alpha: false });
const renderer = gl && new Renderer(gl);
const [chart, scenery] = [new Chart(), new Scenery()];

export const camera = new Camera();

/** @type {import("./hands.js").Seen} */
export const seen = { settings: null, shapes: [], frame: null };

/** @type {Model[]} */
const models = [];

/** The shapes that go with the next frame. @type {import("./connection.js").Shape[]} */
const coming = [];

let [isWaiting, isFresh, framedLoad] = [false, false, -1];

function redraw() {
  if (!isWaiting) requestAnimationFrame(draw);
  isWaiting = true;
}

function frameBodies() {
  if (!seen.frame) return;
  const pane = Math.max(0, seen.frame.panes.findIndex(({ is_sound }) => is_sound));
  scenery.surround(seen.shapes[pane], seen.frame.panes[pane].points);
  camera.frame(scenery.center, scenery.radius);
}

/** @param {import("./connection.js").Frame} frame */
function accept(frame) {
  for (const shape of coming.splice(0)) {
    seen.shapes[shape.pane] = shape;
    models[shape.pane]?.dispose();
    if (gl) models[shape.pane] = new Model(gl, shape);
  }
  [seen.frame, isFresh] = [frame, true];
  if (framedLoad !== frame.loads) {
    if (framedLoad < 0 || seen.shapes[0].sketch) Object.assign(camera, seen.shapes[0].sketch ? ANGLES.linkage : ANGLES.bodies);
    [framedLoad, hands.selected] = [frame.loads, null];
    frameBodies();
  }
  scenery.follow(frame, seen.shapes);
  if (frame.panes[0].energies.length) chart.add(frame);
  redraw();
}

function draw() {
  isWaiting = false;
  element("mode").textContent = camera.orbits ? "Dragging orbits." : "Dragging looks around; C orbits.";
  if (!seen.frame || !renderer) return;
  const { panes } = seen.frame;
  if (hands.walk()) redraw();
  if (isFresh) {
    panes.forEach(({ points }, pane) => models[pane].moveTo(points));
    controls.showFrame(seen.frame, scenery.top);
    if (!plot.hidden) chart.draw(plot);
    send({ type: "ready" });
    isFresh = false;
  }
  const pen = fittedPen(overlay);
  if (scene.width !== overlay.width || scene.height !== overlay.height) Object.assign(scene, { width: overlay.width, height: overlay.height });
  camera.size = [scene.clientWidth / panes.length, scene.clientHeight];
  renderer.draw(models.slice(0, panes.length), camera, scenery);
  drawOverlay(pen, seen.frame, seen.shapes, camera, hands);
  // A canvas that has only been cleared can go on showing what it held.
  overlay.style.opacity = seen.shapes[0].sketch || hands.press?.offset ? "1" : "0";
}

const send = connect({
  settings(settings) {
    seen.settings = settings;
    controls.showSettings(settings);
    if (!gl) showError("This browser has no WebGL 2, so it cannot draw the bodies.");
  },
  shape: (shape) => coming.push(shape),
  frame: accept,
  refused(cause) {
    if (seen.settings) controls.showSettings(seen.settings);
    showError(cause);
  },
  closed: () => showError("stiffstep view has stopped. Start it again, and reload this page."),
});

const controls = new Controls(send);
const toggleHelp = () => (element("help").hidden = !element("help").hidden);
const shortcuts = {
  c: () => (camera.orbits = !camera.orbits),
  f: frameBodies,
  t: () => send({ type: "wireframe", wireframe: !seen.settings?.wireframe }),
  " ": () => element("play").click(),
  n: () => element("step").click(),
  r: () => element("reset").click(),
  h: toggleHelp,
  "?": toggleHelp,
  escape: () => ([element("help").hidden, hands.selected] = [true, null]),
};
const hands = new Hands(overlay, camera, seen, send, shortcuts, redraw);
element("show-help").onclick = element("help").onclick = toggleHelp;
scene.addEventListener("webglcontextlost", () => showError("The browser has taken away its graphics; reload this page."));
window.onresize = redraw;
