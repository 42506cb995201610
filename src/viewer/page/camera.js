// A camera that looks around from where it is, or orbits what it looks at.

import { dot, matrixOfRows, minus, plusScaled, unit } from "./vector.js";

/** @import { Vector } from "./vector.js" */

/** The tangent of half the angle that the shorter side of a pane spans. */
const SPREAD = 0.33;

/** In radians for each pixel. */
const ORBIT_RATE = 0.007;
const LOOK_RATE = 0.001;

const STEEPEST = 1.55;

export class Camera {
  /** @type {Vector} */
  focus = [0, 0, 0];
  distance = 1;
  yaw = 0;
  pitch = 0;
  orbits = false;
  /** Of a pane, in pixels. */
  size = [1, 1];
  /** Of the scene. */
  radius = 1;

  /** @returns {Vector[]} Right, up and forward. */
  get axes() {
    const [sy, cy, sp, cp] = [Math.sin(this.yaw), Math.cos(this.yaw), Math.sin(this.pitch), Math.cos(this.pitch)];
    return [[cy, 0, -sy], [-sy * sp, cp, -cy * sp], [-sy * cp, -sp, -cy * cp]];
  }

  get eye() {
    return plusScaled(this.focus, -this.distance, this.axes[2]);
  }

  /** The pixels that one unit spans at a depth of one. */
  get focalLength() {
    return (0.5 * Math.min(...this.size)) / SPREAD;
  }

  /** @param {Vector} center @param {number} radius */
  frame(center, radius) {
    [this.focus, this.radius, this.distance] = [center, radius, radius / SPREAD];
  }

  /** @param {number} right @param {number} down In pixels. */
  turn(right, down) {
    const [eye, rate] = [this.eye, this.orbits ? ORBIT_RATE : LOOK_RATE];
    this.yaw -= rate * right;
    this.pitch = Math.max(-STEEPEST, Math.min(STEEPEST, this.pitch + rate * down));
    if (!this.orbits) this.focus = plusScaled(eye, this.distance, this.axes[2]);
  }

  /** @param {Vector} way Right, up and forward, as fractions of the distance to the focus. */
  move(way) {
    this.axes.forEach((axis, index) => (this.focus = plusScaled(this.focus, way[index] * this.distance, axis)));
  }

  /** @param {number} factor */
  zoom(factor) {
    this.distance = Math.max(0.02 * this.radius, Math.min(300 * this.radius, this.distance * factor));
  }

  get matrix() {
    const [[right, up, forward], near, far] = [this.axes, 0.02 * this.distance, 30 * (this.distance + this.radius)];
    /** @type {(axis: Vector, scale: number) => Vector} */
    const scaled = (axis, scale) => plusScaled([0, 0, 0], scale, axis);
    const [across, upward] = this.size.map((side) => (2 * this.focalLength) / side);
    const depth = scaled(forward, (far + near) / (far - near));
    return matrixOfRows(
      [[scaled(right, across), 0], [scaled(up, upward), 0], [depth, (-2 * far * near) / (far - near)], [forward, 0]],
      this.eye,
    );
  }

  /** @returns {(place: Vector) => Vector} From a place to its pixel in a pane, and its depth. */
  projector() {
    const { eye, axes, focalLength, size } = this;
    return (place) => {
      const offset = minus(place, eye);
      const scale = focalLength / dot(offset, axes[2]);
      return [0.5 * size[0] + scale * dot(offset, axes[0]), 0.5 * size[1] - scale * dot(offset, axes[1]), focalLength / scale];
    };
  }

  /** The direction in which a pixel of a pane looks. @param {number[]} pixel */
  ray([x, y]) {
    const [right, up, forward] = this.axes;
    const across = plusScaled(forward, (x - 0.5 * this.size[0]) / this.focalLength, right);
    return unit(plusScaled(across, (0.5 * this.size[1] - y) / this.focalLength, up));
  }
}
