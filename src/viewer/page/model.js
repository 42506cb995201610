// The buffers of one pane: its shape, at the points of its latest frame.

import { CREASE, Surface, VERTEX_SIZE } from "./surface.js";

/** @import { Shape } from "./connection.js" */

/**
 * @typedef {object} Part
 * @property {"surface" | "rod" | "wire"} program
 * @property {boolean} isObstacle
 * @property {(points: Float32Array) => Float32Array} fill
 * @property {() => void} draw
 * @property {WebGLVertexArrayObject} layout
 * @property {WebGLBuffer[]} buffers Its vertices, and its corners.
 */

export class Model {
  /** @param {WebGL2RenderingContext} gl @param {Shape} shape */
  constructor(gl, shape) {
    this.gl = gl;
    this.shape = shape;
    /** @type {Part[]} */
    this.parts = [];
    if (shape.wires.length) {
      const draw = () => gl.drawElements(gl.LINES, shape.wires.length, gl.UNSIGNED_INT, 0);
      this.add({ program: "wire", isObstacle: false, fill: (points) => points, draw }, [4], shape.wires);
    }
    this.addSurface(shape.solids, CREASE, false);
    this.addSurface(shape.sheets, -2, false);
    this.addSurface(shape.obstacles, CREASE, true);
    this.addRods(shape.lines, false);
    this.addRods(shape.outlines, true);
  }

  /** @param {Uint32Array} triangles @param {number} crease @param {boolean} isObstacle */
  addSurface(triangles, crease, isObstacle) {
    if (!triangles.length) return;
    const [gl, surface] = [this.gl, new Surface(triangles, this.shape.rest, crease)];
    const draw = () => gl.drawElements(gl.TRIANGLES, triangles.length, gl.UNSIGNED_INT, 0);
    this.add({ program: "surface", isObstacle, fill: (points) => surface.moveTo(points), draw }, [4, VERTEX_SIZE - 4], surface.corners);
  }

  /** @param {Uint32Array} lines @param {boolean} isObstacle */
  addRods(lines, isObstacle) {
    if (!lines.length) return;
    const [gl, ends] = [this.gl, new Float32Array(4 * lines.length)];
    /** @param {Float32Array} points */
    const fill = (points) => {
      for (let entry = 0; entry < ends.length; entry++) ends[entry] = points[4 * lines[entry >> 2] + (entry & 3)];
      return ends;
    };
    const draw = () => gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, lines.length / 2);
    this.add({ program: "rod", isObstacle, fill, draw }, [4, 4], null);
  }

  /**
   * @param {Omit<Part, "layout" | "buffers">} part
   * @param {number[]} widths Of its attributes.
   * @param {Uint32Array | null} corners Without any, each vertex is an instance.
   */
  add(part, widths, corners) {
    const { gl } = this;
    const [layout, buffers] = [gl.createVertexArray(), [gl.createBuffer(), gl.createBuffer()]];
    gl.bindVertexArray(layout);
    gl.bindBuffer(gl.ARRAY_BUFFER, buffers[0]);
    widths.forEach((width, location) => {
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, width, gl.FLOAT, false, 4 * widths.reduce((a, b) => a + b), 4 * location * widths[0]);
      gl.vertexAttribDivisor(location, corners ? 0 : 1);
    });
    if (corners) {
      gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, buffers[1]);
      gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, corners, gl.STATIC_DRAW);
    }
    this.parts.push({ ...part, layout, buffers });
  }

  /** @param {Float32Array} points */
  moveTo(points) {
    for (const { buffers, fill } of this.parts) {
      this.gl.bindBuffer(this.gl.ARRAY_BUFFER, buffers[0]);
      this.gl.bufferData(this.gl.ARRAY_BUFFER, fill(points), this.gl.DYNAMIC_DRAW);
    }
  }

  dispose() {
    for (const { layout, buffers } of this.parts) {
      this.gl.deleteVertexArray(layout);
      buffers.forEach((buffer) => this.gl.deleteBuffer(buffer));
    }
  }
}
