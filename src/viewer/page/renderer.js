// Draws each pane twice: from the sun for its shadows, and then from the camera.

import { SKY, compile } from "./shaders.js";
import { cross, matrixOfRows, plusScaled, unit } from "./vector.js";

/**
 * @import { Camera } from "./camera.js"
 * @import { Model, Part } from "./model.js"
 * @import { Program } from "./shaders.js"
 * @import { Vector } from "./vector.js"
 * @typedef {Record<string, number | number[] | Float32Array>} Uniforms
 *
 * @typedef {object} Setting What a scene is drawn in.
 * @property {Vector} center
 * @property {number} radius
 * @property {number} ground Its height.
 * @property {number} top The value at the top of the scale of colours.
 */

const SUN = unit([-0.3, 0.88, 0.42]);
const SHADOW_SIZE = 1024;

/** The shadows cover this many radii of the scene. */
const SHADOW_REACH = 2;

const BODY = [0.85, 0.58, 0.36];
const LINK = [0.5, 0.57, 0.65];
const OBSTACLE = [0.66, 0.68, 0.71];

export class Renderer {
  /** @type {Map<Program, { program: WebGLProgram, locations: Map<string, WebGLUniformLocation | null> }>} */
  programs = new Map();

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.gl = gl;
    this.shadows = gl.createTexture();
    this.shadowTarget = gl.createFramebuffer();
    gl.bindTexture(gl.TEXTURE_2D, this.shadows);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.DEPTH_COMPONENT24, SHADOW_SIZE, SHADOW_SIZE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.shadowTarget);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, this.shadows, 0);
    gl.clearColor(SKY[0], SKY[1], SKY[2], 1);
  }

  /** @param {Program} name @param {Uniforms} uniforms */
  use(name, uniforms) {
    const { gl } = this;
    const known = this.programs.get(name) ?? { program: compile(gl, name), locations: new Map() };
    this.programs.set(name, known);
    gl.useProgram(known.program);
    for (const [key, value] of Object.entries(uniforms)) {
      if (!known.locations.has(key)) known.locations.set(key, gl.getUniformLocation(known.program, key));
      const location = known.locations.get(key);
      if (typeof value === "number") gl.uniform1f(location, value);
      else if (value.length === 3) gl.uniform3fv(location, value);
      else gl.uniformMatrix4fv(location, false, value);
    }
  }

  /** @param {Model[]} models Side by side. @param {Camera} camera @param {Setting} setting */
  draw(models, camera, setting) {
    const { gl } = this;
    const [extent, width] = [SHADOW_REACH * setting.radius, Math.floor(gl.drawingBufferWidth / models.length)];
    const across = unit(cross([0, 0, 1], SUN));
    /** @type {[Vector, number][]} */
    const rows = [across, cross(SUN, across), plusScaled([0, 0, 0], -0.5, SUN)].map((axis) => [plusScaled([0, 0, 0], 1 / extent, axis), 0]);
    const sunlight = matrixOfRows([...rows, [[0, 0, 0], 1]], setting.center);
    const common = { sunlight, sun: SUN, extent, top: setting.top };
    const fromSun = { ...common, projection: sunlight, eye: plusScaled(setting.center, 100 * extent, SUN), pixel: 0.01 / SHADOW_SIZE };
    const fromEye = { ...common, projection: camera.matrix, eye: camera.eye, pixel: 0.6 / camera.focalLength };
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);
    models.forEach((model, pane) => {
      gl.bindFramebuffer(gl.FRAMEBUFFER, this.shadowTarget);
      gl.viewport(0, 0, SHADOW_SIZE, SHADOW_SIZE);
      gl.clear(gl.DEPTH_BUFFER_BIT);
      for (const part of model.parts) {
        if (part.program !== "wire") this.drawPart(model, part, `${part.program}Shadow`, fromSun, setting);
      }
      gl.bindFramebuffer(gl.FRAMEBUFFER, null);
      gl.viewport(pane * width, 0, width, gl.drawingBufferHeight);
      this.drawGround(fromEye, setting);
      for (const part of model.parts) {
        const isOpened = model.shape.wires.length > 0 && part.program === "surface" && !part.isObstacle;
        if (!isOpened) this.drawPart(model, part, part.program, fromEye, setting);
      }
    });
  }

  /** It hides nothing, since bodies may fall through it. @param {Uniforms} uniforms @param {Setting} setting */
  drawGround(uniforms, { center, radius, ground }) {
    const { gl } = this;
    const cell = 10 ** Math.round(Math.log10(0.25 * radius));
    this.use("ground", { ...uniforms, center: [center[0], ground, center[2]], radius: cell });
    gl.bindVertexArray(null);
    gl.depthMask(false);
    gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
    gl.depthMask(true);
  }

  /** @param {Model} model @param {Part} part @param {Program} program @param {Uniforms} uniforms @param {Setting} setting */
  drawPart({ shape }, part, program, uniforms, setting) {
    const width = Math.max(0.5 * shape.thickness, setting.radius * (shape.lines.length > 2000 ? 0.001 : 0.009));
    const own = part.isObstacle ? { tint: OBSTACLE, radius: 0 } : { tint: shape.sketch ? LINK : BODY, radius: width };
    this.use(program, { ...uniforms, ...own });
    this.gl.bindVertexArray(part.layout);
    part.draw();
  }
}
