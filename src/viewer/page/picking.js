// Which node of the bodies is under the pointer.

import { cross, dot, minus, plusScaled, pointAt } from "./vector.js";

/**
 * @import { Camera } from "./camera.js"
 * @import { Shape } from "./connection.js"
 * @import { Vector } from "./vector.js"
 *
 * @typedef {object} Hit
 * @property {number} node
 * @property {number} depth
 * @property {number | null} line
 */

/** In pixels: how near to a line the pointer must be. */
const REACH = 12;

/**
 * The nearest corner of the first triangle that a ray meets, by Möller and Trumbore's test.
 * @param {Uint32Array} triangles @param {Float32Array} points @param {Camera} camera @param {Vector} ray
 * @returns {Hit[]}
 */
function onTriangles(triangles, points, { eye, axes }, ray) {
  const hits = [];
  for (let first = 0; first < triangles.length; first += 3) {
    const [a, b, c] = [0, 1, 2].map((corner) => pointAt(points, triangles[first + corner]));
    const [along, across, offset] = [minus(b, a), minus(c, a), minus(eye, a)];
    const [p, q] = [cross(ray, across), cross(offset, along)];
    const [u, v, distance] = [dot(offset, p), dot(ray, q), dot(across, q)].map((part) => part / dot(along, p));
    const weights = [1 - u - v, u, v];
    if (Math.min(...weights, distance) >= 0) {
      hits.push({ node: triangles[first + weights.indexOf(Math.max(...weights))], depth: distance * dot(ray, axes[2]), line: null });
    }
  }
  return hits;
}

/**
 * The nearer end of the nearest line. A linkage's is never one that is fixed, if the other is free.
 * @param {Shape} shape @param {Float32Array} points @param {Camera} camera @param {number[]} pixel
 * @returns {Hit[]}
 */
function onLines({ lines, sketch }, points, camera, [x, y]) {
  const project = camera.projector();
  let [least, hits] = [REACH, /** @type {Hit[]} */ ([])];
  for (let line = 0; 2 * line < lines.length; line++) {
    const ends = [lines[2 * line], lines[2 * line + 1]];
    const [a, b] = ends.map((end) => project(pointAt(points, end)));
    const span = minus(b, a);
    const along = ((x - a[0]) * span[0] + (y - a[1]) * span[1]) / (span[0] ** 2 + span[1] ** 2 || 1);
    const foot = plusScaled(a, Math.max(0, Math.min(1, along)), span);
    const distance = Math.hypot(foot[0] - x, foot[1] - y);
    if (distance < least && a[2] > 0 && b[2] > 0) {
      const [nearer, other] = along < 0.5 ? ends : [ends[1], ends[0]];
      [least, hits] = [distance, [{ node: sketch?.fixed.includes(nearer) ? other : nearer, depth: foot[2], line }]];
    }
  }
  return hits;
}

/**
 * @param {Shape} shape @param {Float32Array} points @param {Camera} camera @param {number[]} pixel In its pane.
 * @returns {Hit | undefined}
 */
export function pick(shape, points, camera, pixel) {
  const faces = [shape.solids, shape.sheets].flatMap((triangles) => onTriangles(triangles, points, camera, camera.ray(pixel)));
  return [...faces, ...onLines(shape, points, camera, pixel)].sort((a, b) => a.depth - b.depth)[0];
}
