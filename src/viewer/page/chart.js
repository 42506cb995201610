// The energies of the latest frames, against time.

/** @import { Frame } from "./connection.js" */

/** Okabe and Ito's, as in the plots. */
export const COLORS = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"];

const MOST_SAMPLES = 400;
const MARGINS = { left: 56, top: 22, bottom: 18 };

/** @param {number} value */
export function short(value, digits = 3) {
  const isPlain = value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e5);
  const rounded = Number(value.toPrecision(digits));
  return isPlain ? String(rounded) : rounded.toExponential().replace("+", "");
}

/**
 * Gives a canvas as many pixels as it covers, and a pen that draws in those of the page.
 * @param {HTMLCanvasElement} canvas
 */
export function fittedPen(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  return pen;
}

export class Chart {
  /** @type {{ time: number, values: number[], areSound: boolean[] }[]} */
  samples = [];
  /** @type {string[]} */
  names = [];
  starts = -1;

  /** One run has its kinetic, elastic and total energy, and two have their totals. @param {Frame} frame */
  add({ time, starts, panes }) {
    const isPair = panes.length > 1;
    const names = isPair ? panes.map(({ name }) => name.split(" (")[0]) : ["kinetic", "elastic", "total"];
    if (starts !== this.starts || names.length !== this.names.length) this.samples = [];
    [this.names, this.starts] = [names, starts];
    if (time === this.samples.at(-1)?.time) return;
    const values = isPair ? panes.map(({ energies }) => energies[2]) : panes[0].energies;
    const areSound = values.map((_, index) => panes[isPair ? index : 0].is_sound);
    this.samples = [...this.samples.slice(1 - MOST_SAMPLES), { time, values, areSound }];
  }

  /** A run that explodes leaves the chart, so that the others can still be read. @param {HTMLCanvasElement} canvas */
  draw(canvas) {
    const [pen, { samples }] = [fittedPen(canvas), this];
    const [width, height] = [canvas.clientWidth - MARGINS.left - 1, canvas.clientHeight - MARGINS.top - MARGINS.bottom];
    pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
    if (!samples.length) return;
    const sound = samples.flatMap(({ values, areSound }) => values.filter((_, index) => areSound[index]));
    const [low, high] = [Math.min(0, ...sound), Math.max(0, ...sound)];
    const [first, last] = [samples[0].time, samples[samples.length - 1].time];
    Object.assign(pen, { font: "11px system-ui, sans-serif", fillStyle: "#5b6673", strokeStyle: "#d5dae1", lineWidth: 1, textAlign: "right" });
    pen.strokeRect(MARGINS.left + 0.5, MARGINS.top + 0.5, width, height);
    pen.fillText(`${short(high)} J`, MARGINS.left - 4, MARGINS.top + 9);
    pen.fillText(`${short(low)} J`, MARGINS.left - 4, MARGINS.top + height);
    pen.fillText(`${short(last, 4)} s`, MARGINS.left + width, canvas.clientHeight - 4);
    pen.textAlign = "left";
    pen.fillText(`${short(first, 4)} s`, MARGINS.left, canvas.clientHeight - 4);
    let left = MARGINS.left;
    this.names.forEach((name, index) => {
      Object.assign(pen, { fillStyle: COLORS[index], strokeStyle: COLORS[index], lineWidth: 1.6 }).fillText(name, left, 14);
      left += pen.measureText(name).width + 12;
      pen.beginPath();
      for (const { time, values } of samples) {
        const fraction = Math.max(0, Math.min(1, (values[index] - low) / (high - low || 1)));
        pen.lineTo(MARGINS.left + (width * (time - first)) / (last - first || 1), MARGINS.top + height * (1 - fraction));
      }
      pen.stroke();
    });
  }
}
