// What the bodies are seen in: the region that is framed, the ground, and the scale of colours.

import { bounds, minus, plusScaled, pointAt } from "./vector.js";

/**
 * @import { Frame, Shape } from "./connection.js"
 * @import { Vector } from "./vector.js"
 */

/** The fraction of the top of the scale that is left after a second in which no value reaches it. */
const FADING = 0.6;

/** The ground sinks under a falling body by at most this many radii. */
const DEEPEST = 4;

/** In radii, for the nodes of a run that is exploding. */
const FARTHEST = 0.9;

export class Scenery {
  /** @type {Vector} */
  center = [0, 0, 0];
  radius = 1;
  ground = 0;
  top = 0;
  color = "";
  clock = 0;

  /** Around the bodies and the obstacles near them, with room to fall. @param {Shape} shape @param {Float32Array} points */
  surround({ nodes, floor, sketch, obstacles }, points) {
    const bodies = bounds(points, nodes);
    const isNear = (/** @type {Vector} */ place) => Math.hypot(...minus(place, bodies.center)) < 3 * bodies.radius;
    const near = [...obstacles].map((point) => pointAt(points, point)).filter(isNear);
    const marks = sketch ? [...sketch.traces.flat(), ...sketch.target].map(([x, y]) => [x, y, 0]) : near;
    const all = [...points.subarray(0, 4 * nodes), ...marks.flatMap((mark) => [...mark, 0])];
    const box = bounds(Float32Array.from(all), all.length / 4);
    const radius = box.radius || 1;
    const drop = sketch ? 0.08 * radius : Math.min(floor === null ? 0.8 * radius : box.lowest - floor, 30 * radius);
    this.ground = floor ?? box.lowest - drop;
    this.center = plusScaled(box.center, -0.45 * drop, [0, 1, 0]);
    this.radius = 1.12 * (radius + 0.4 * drop);
  }

  /** Draws in the nodes that an explosion has thrown far, or they would swallow the camera. @param {Float32Array} points @param {number} nodes */
  confine(points, nodes) {
    for (let node = 0; node < nodes; node++) {
      const offset = minus(pointAt(points, node), this.center);
      points.set(plusScaled(this.center, Math.min(1, (FARTHEST * this.radius) / Math.hypot(...offset)), offset), 4 * node);
    }
  }

  /** @param {Frame} frame @param {Shape[]} shapes */
  follow({ panes, color, clock }, shapes) {
    this.top *= color === this.color ? FADING ** Math.min(clock - this.clock, 0.2) : 0;
    [this.color, this.clock] = [color, clock];
    panes.forEach(({ points, is_sound }, pane) => {
      const { nodes, floor } = shapes[pane];
      if (!is_sound) return this.confine(points, nodes);
      for (let node = 0; node < nodes; node++) this.top = Math.max(this.top, points[4 * node + 3]);
      const lowest = Math.max(bounds(points, nodes).lowest, this.center[1] - DEEPEST * this.radius);
      if (floor === null) this.ground = Math.min(this.ground, lowest);
    });
    // Zero would mean that nothing is coloured.
    if (color !== "none") this.top = Math.max(this.top, 1e-9);
  }
}
