// Vectors of three numbers, and 4 × 4 matrices by columns.

/** @typedef {[number, number, number]} Vector */

/** @type {(a: Vector, scale: number, b: Vector) => Vector} */
export const plusScaled = (a, scale, b) => [a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]];

/** @type {(a: Vector, b: Vector) => Vector} */
export const minus = (a, b) => plusScaled(a, -1, b);

/** @type {(a: Vector, b: Vector) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @type {(a: Vector, b: Vector) => Vector} */
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

/** @type {(a: Vector) => Vector} */
export const unit = (a) => plusScaled([0, 0, 0], 1 / (Math.hypot(...a) || 1), a);

/**
 * The place of one of some points, which have four numbers each.
 * @type {(points: Float32Array, index: number) => Vector}
 */
export const pointAt = (points, index) => [points[4 * index], points[4 * index + 1], points[4 * index + 2]];

/**
 * The matrix whose rows are these, each a direction and a constant, and are applied to a place less `origin`.
 * @type {(rows: [Vector, number][], origin: Vector) => Float32Array}
 */
export function matrixOfRows(rows, origin) {
  const full = rows.map(([direction, constant]) => [...direction, constant - dot(direction, origin)]);
  return Float32Array.from({ length: 16 }, (_, entry) => full[entry % 4][entry >> 2]);
}

/**
 * The centre of the box around some points, half its diagonal, and its floor.
 * @type {(points: Float32Array, count: number) => { center: Vector, radius: number, lowest: number }}
 */
export function bounds(points, count) {
  const [low, high] = /** @type {Vector[]} */ ([pointAt(points, 0), pointAt(points, 0)]);
  for (let index = 0; index < 4 * count; index += 4) {
    for (let axis = 0; axis < 3; axis++) {
      low[axis] = Math.min(low[axis], points[index + axis]);
      high[axis] = Math.max(high[axis], points[index + axis]);
    }
  }
  const diagonal = minus(high, low);
  return { center: plusScaled(low, 0.5, diagonal), radius: 0.5 * Math.hypot(...diagonal), lowest: low[1] };
}
