// The vertex and fragment shaders of each program.

const PRELUDE = `#version 300 es
precision highp float;
precision highp sampler2DShadow;
uniform mat4 projection, sunlight;
uniform vec3 eye, sun, tint, center;
uniform float top, radius, pixel, extent;
`;

/** The sky's colour, which the ground fades into. */
export const SKY = [0.965, 0.972, 0.985];

const LIGHT = `
uniform sampler2DShadow shadows;
in vec3 place;
out vec4 fragment;

float lit(vec3 at) {
  vec3 seen = 0.5 + 0.5 * (sunlight * vec4(at, 1)).xyz;
  if (any(greaterThan(abs(seen.xy - 0.5), vec2(0.5)))) return 1.0;
  seen.z = min(seen.z, 1.0) - 0.001;
  vec3 reach = vec3(0.7, -0.7, 0) / float(textureSize(shadows, 0).x);
  return 0.25 * (texture(shadows, seen + reach.xxz) + texture(shadows, seen + reach.xyz)
    + texture(shadows, seen + reach.yxz) + texture(shadows, seen + reach.yyz));
}

// Viridis, as in the videos. A negative value is none.
vec3 paint(float value) {
  const vec3 STOPS[7] = vec3[](vec3(0.25, 0.27, 0.53), vec3(0.19, 0.41, 0.56), vec3(0.14, 0.54, 0.55),
    vec3(0.13, 0.66, 0.52), vec3(0.33, 0.77, 0.41), vec3(0.65, 0.86, 0.21), vec3(0.99, 0.91, 0.14));
  float level = 5.999 * clamp(value / top, 0.0, 1.0);
  return value < -0.5 * top || top == 0.0 ? tint : mix(STOPS[int(level)], STOPS[int(level) + 1], fract(level));
}

vec4 shade(vec3 normal, float value) {
  vec3 view = normalize(eye - place);
  float direct = max(dot(normal, sun), 0.0) * lit(place + normal * (0.008 * extent));
  float gloss = pow(max(dot(normal, normalize(view + sun)), 0.0), 40.0);
  float light = 0.42 + 0.1 * normal.y + 0.3 * abs(dot(normal, view)) + 0.42 * direct;
  return vec4(paint(value) * light + 0.2 * gloss * direct, 1);
}
`;

const SURFACE = `
layout(location = 0) in vec4 point;
layout(location = 1) in vec3 area;
out vec3 place, normal;
out float value;

void main() {
  place = point.xyz;
  value = point.w < 0.0 ? -top : point.w;
  normal = normalize(area / max(dot(abs(area), vec3(1)), 1e-30) + 1e-9);
  gl_Position = projection * vec4(place, 1);
}`;

// Each line is a ribbon that faces the eye, and is shaded as a rod. It is never thinner than a pixel.
const ROD = `
layout(location = 0) in vec4 from;
layout(location = 1) in vec4 to;
out vec3 place, side;
out float value, across;

void main() {
  vec4 end = gl_VertexID < 2 ? from : to;
  vec3 view = eye - end.xyz;
  vec3 along = to.xyz == from.xyz ? vec3(0, 1, 0) : normalize(to.xyz - from.xyz);
  float width = max(radius, pixel * length(view));
  across = gl_VertexID % 2 == 0 ? -1.0 : 1.0;
  side = normalize(cross(along, normalize(view)) + 1e-9);
  place = end.xyz + width * (across * side + along * (gl_VertexID < 2 ? -0.6 : 0.6));
  value = end.w < 0.0 ? -top : end.w;
  gl_Position = projection * vec4(place, 1);
}`;

const NOTHING = "void main() {}";

const SOURCES = {
  surface: [SURFACE, `${LIGHT}
    in vec3 normal;
    in float value;
    void main() { fragment = shade(normalize(gl_FrontFacing ? normal : -normal), value); }`],
  rod: [ROD, `${LIGHT}
    in vec3 side;
    in float value, across;
    void main() { fragment = shade(normalize(across * side + sqrt(1.01 - across * across) * normalize(eye - place)), value); }`],
  wire: [`
    layout(location = 0) in vec4 point;
    out vec3 place;
    out float value;
    void main() {
      place = point.xyz;
      value = point.w < 0.0 ? -top : point.w;
      gl_Position = projection * vec4(place, 1);
    }`, `${LIGHT}
    in float value;
    void main() { fragment = vec4(0.85 * paint(value), 1); }`],
  ground: [`
    out vec3 place;
    void main() {
      place = center + 5.0 * extent * vec3(gl_VertexID % 2 == 0 ? -1 : 1, 0, gl_VertexID < 2 ? -1 : 1);
      gl_Position = projection * vec4(place, 1);
    }`, `${LIGHT}
    void main() {
      vec2 cell = place.xz / radius;
      vec2 line = abs(fract(cell + 0.5) - 0.5) / fwidth(cell);
      float shading = 0.95 - 0.09 * max(1.0 - min(line.x, line.y), 0.0) - 0.24 * (1.0 - lit(place));
      float fade = smoothstep(1.5, 5.0, distance(place, center) / extent);
      fragment = vec4(vec3(${SKY.join()}) * mix(shading, 1.0, fade), 1);
    }`],
  surfaceShadow: [SURFACE, NOTHING],
  rodShadow: [ROD, NOTHING],
};

/** @typedef {keyof typeof SOURCES} Program */

/** @param {WebGL2RenderingContext} gl @param {Program} name */
export function compile(gl, name) {
  const program = gl.createProgram();
  const logs = [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].map((kind, stage) => {
    const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
    gl.shaderSource(shader, PRELUDE + SOURCES[name][stage]);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
    return gl.getShaderInfoLog(shader);
  });
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
    throw new Error(`The ${name} shader failed: ${logs.join("")}${gl.getProgramInfoLog(program)}`);
  }
  return program;
}
