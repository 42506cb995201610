// Triangles with smooth normals, which keep the creases of their rest shape.

import { cross, dot, minus, pointAt, unit } from "./vector.js";

/** @import { Vector } from "./vector.js" */

/** The cosine of the angle between two faces past which their edge is a crease. */
export const CREASE = 0.8;

/** A vertex is a place, a value and a normal. */
export const VERTEX_SIZE = 7;

export class Surface {
  /**
   * @param {Uint32Array} triangles
   * @param {Float32Array} rest
   * @param {number} crease Faces at a point share a vertex if the cosine of their angle is at least this.
   */
  constructor(triangles, rest, crease) {
    /** @type {Map<number, { normal: Vector, vertex: number }[]>} */
    const sides = new Map();
    /** The point of each vertex. @type {number[]} */
    this.points = [];
    this.corners = triangles.map((point, corner) => {
      const [a, b, c] = [0, 1, 2].map((own) => pointAt(rest, triangles[corner - (corner % 3) + own]));
      const [normal, known] = [unit(cross(minus(b, a), minus(c, a))), sides.get(point) ?? []];
      const side = known.find((side) => dot(side.normal, normal) >= crease);
      if (side) return side.vertex;
      sides.set(point, [...known, { normal, vertex: this.points.length }]);
      return this.points.push(point) - 1;
    });
    this.vertices = new Float32Array(VERTEX_SIZE * this.points.length);
  }

  /** This runs for every frame, so it makes no arrays. @param {Float32Array} points */
  moveTo(points) {
    const { vertices: v, corners } = this;
    this.points.forEach((point, vertex) => {
      for (let part = 0; part < VERTEX_SIZE; part++) v[VERTEX_SIZE * vertex + part] = part < 4 ? points[4 * point + part] : 0;
    });
    for (let first = 0; first < corners.length; first += 3) {
      const a = VERTEX_SIZE * corners[first];
      const b = VERTEX_SIZE * corners[first + 1];
      const c = VERTEX_SIZE * corners[first + 2];
      for (let axis = 0; axis < 3; axis++) {
        const i = (axis + 1) % 3;
        const j = (axis + 2) % 3;
        const area = (v[b + i] - v[a + i]) * (v[c + j] - v[a + j]) - (v[b + j] - v[a + j]) * (v[c + i] - v[a + i]);
        v[a + 4 + axis] += area;
        v[b + 4 + axis] += area;
        v[c + 4 + axis] += area;
      }
    }
    return v;
  }
}
