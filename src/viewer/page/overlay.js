// What is drawn flat over the scene: the hand's spring, and the joints, traces and target of a linkage.

import { COLORS, short } from "./chart.js";
import { plusScaled, pointAt } from "./vector.js";

/**
 * @import { Camera } from "./camera.js"
 * @import { Frame, Shape, Sketch } from "./connection.js"
 * @import { Hands } from "./hands.js"
 * @import { Vector } from "./vector.js"
 */

const INK = "#1a1f26";
const HAND = "#d55e00";

/** Beyond this many points, their names would be a blot. */
const MOST_NAMED = 20;

/** @param {CanvasRenderingContext2D} pen @param {number[][]} pixels @param {string} color @param {number} width */
function stroke(pen, pixels, color, width) {
  pen.beginPath();
  pixels.forEach(([x, y]) => pen.lineTo(x, y));
  Object.assign(pen, { strokeStyle: color, lineWidth: width, lineCap: "round", lineJoin: "round" }).stroke();
}

/** @param {CanvasRenderingContext2D} pen @param {number[]} pixel @param {number} radius @param {string} color */
function disc(pen, [x, y], radius, color) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: color }).fill();
}

/** @param {CanvasRenderingContext2D} pen @param {string} text @param {number} x @param {number} y @param {string} color */
function write(pen, text, x, y, color) {
  Object.assign(pen, { font: "13px system-ui, sans-serif", strokeStyle: "#f7f8fb", lineWidth: 4, fillStyle: color });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Sketch} sketch @param {Uint32Array} lines
 * @param {Vector[]} joints In pixels. @param {(place: [number, number]) => Vector} project @param {number | null} selected
 */
function drawSketch(pen, { names, fixed, lengths, traces, target }, lines, joints, project, selected) {
  traces.forEach((trace, index) => stroke(pen, trace.map(project), COLORS[index % COLORS.length], 2));
  for (const [x, y] of target.map(project)) {
    [3, -3].forEach((slant) => stroke(pen, [[x - 3, y - slant], [x + 3, y + slant]], INK, 1.2));
  }
  const ends = (/** @type {number} */ length) => [joints[lines[2 * length]], joints[lines[2 * length + 1]]];
  lengths.forEach(({ is_drive }, length) => {
    if (is_drive || length === selected) stroke(pen, ends(length), length === selected ? HAND : INK, 5);
  });
  joints.forEach(([x, y], point) => {
    if (fixed.includes(point)) stroke(pen, [[x, y], [x - 10, y + 16], [x + 10, y + 16], [x, y]], INK, 1.5);
    disc(pen, [x, y], 6, INK);
    disc(pen, [x, y], 4, "white");
    if (names.length <= MOST_NAMED) write(pen, names[point], x + 10, y - 9, INK);
  });
  if (selected !== null && selected < lengths.length) {
    const [a, b] = ends(selected);
    write(pen, `${lengths[selected].label}: ${short(lengths[selected].length, 5)}`, (a[0] + b[0]) / 2 + 10, (a[1] + b[1]) / 2, HAND);
  }
}

/** @param {CanvasRenderingContext2D} pen @param {Frame} frame @param {Shape[]} shapes @param {Camera} camera @param {Hands} hands */
export function drawOverlay(pen, frame, shapes, camera, { press, selected }) {
  const project = camera.projector();
  pen.clearRect(0, 0, frame.panes.length * camera.size[0] + 1, camera.size[1]);
  frame.panes.forEach(({ points, held }, pane) => {
    const { sketch, lines } = shapes[pane];
    pen.save();
    pen.translate(pane * camera.size[0], 0);
    if (sketch) {
      const joints = sketch.names.map((_, point) => project(pointAt(points, point)));
      drawSketch(pen, sketch, lines, joints, ([x, y]) => project([x, y, 0]), selected);
    }
    if (held !== null && press?.hit && press.offset) {
      const ends = [pointAt(points, held), plusScaled(press.hit.place, 1, press.offset)].map(project);
      stroke(pen, ends, HAND, 2);
      ends.forEach((end, index) => disc(pen, end, index ? 6 : 3.5, HAND));
    }
    pen.restore();
  });
}
