// The pointer and the keys: they move the camera, and grab, poke and resize the bodies.

import { pick } from "./picking.js";
import { dot, minus, plusScaled, pointAt } from "./vector.js";

/**
 * @import { Camera } from "./camera.js"
 * @import { Frame, Send, Settings, Shape } from "./connection.js"
 * @import { Hit } from "./picking.js"
 * @import { Vector } from "./vector.js"
 *
 * @typedef {object} Seen What the page has been sent.
 * @property {Settings | null} settings
 * @property {Shape[]} shapes
 * @property {Frame | null} frame
 *
 * @typedef {object} Press
 * @property {number} pane
 * @property {number[]} first Where it began in its pane, in pixels.
 * @property {number[]} last
 * @property {(Hit & { place: Vector, rest: Vector }) | undefined} hit
 * @property {Vector | null} offset How far the hand has moved, once it has.
 */

/** In pixels. A press that moves less is a click. */
const CLICK = 4;

/** As a fraction of the distance to the focus, in a second. */
const WALK = 0.6;

/** By their places on the keyboard, whatever its layout. @type {Record<string, Vector>} */
const WAYS = { KeyD: [1, 0, 0], KeyA: [-1, 0, 0], KeyE: [0, 1, 0], KeyQ: [0, -1, 0], KeyW: [0, 0, 1], KeyS: [0, 0, -1] };

/** @type {Record<string, number>} */
const GROWTHS = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1 };

export class Hands {
  /** @type {Press | null} */
  press = null;
  /** The length of a linkage that the arrow keys change. @type {number | null} */
  selected = null;
  /** Each key that is down, with the time up to which it has moved the camera. @type {Map<string, number>} */
  walking = new Map();

  /**
   * @param {HTMLElement} element
   * @param {Camera} camera
   * @param {Seen} seen
   * @param {Send} send
   * @param {Record<string, () => void>} shortcuts
   * @param {() => void} redraw
   */
  constructor(element, camera, seen, send, shortcuts, redraw) {
    this.camera = camera;
    this.seen = seen;
    this.send = send;
    this.shortcuts = shortcuts;
    element.onpointerdown = (event) => {
      element.setPointerCapture(event.pointerId);
      this.begin(event);
    };
    element.onpointermove = (event) => this.press && (this.move(this.press, event), redraw());
    element.onpointerup = element.onpointercancel = () => this.press && (this.end(this.press), redraw());
    element.oncontextmenu = (event) => event.preventDefault();
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      camera.zoom(Math.exp(event.deltaY * (event.deltaMode ? 0.04 : 0.0012)));
      redraw();
    }, { passive: false });
    window.addEventListener("keydown", (event) => {
      if (!this.type(event)) return;
      event.preventDefault();
      redraw();
    });
    window.onkeyup = (event) => (this.walk(), this.walking.delete(event.code), redraw());
    window.onblur = () => this.walking.clear();
  }

  /** Only the first button touches the bodies. @param {PointerEvent} event */
  begin({ offsetX, offsetY, button }) {
    const { frame, shapes } = this.seen;
    if (!frame || this.press) return;
    const pane = Math.min(Math.floor(offsetX / this.camera.size[0]), frame.panes.length - 1);
    const [pixel, { points }] = [[offsetX - pane * this.camera.size[0], offsetY], frame.panes[pane]];
    const hit = button === 0 ? pick(shapes[pane], points, this.camera, pixel) : undefined;
    this.press = { pane, first: pixel, last: pixel, offset: null, hit: hit && { ...hit, place: pointAt(points, hit.node), rest: pointAt(shapes[pane].rest, hit.node) } };
  }

  /** @param {Press} press @param {PointerEvent} event */
  move(press, { offsetX, offsetY }) {
    const [{ pane, first, last, hit }, pixel] = [press, [offsetX - press.pane * this.camera.size[0], offsetY]];
    press.last = pixel;
    if (!hit) return this.camera.turn(pixel[0] - last[0], pixel[1] - last[1]);
    if (!press.offset) {
      if (Math.hypot(pixel[0] - first[0], pixel[1] - first[1]) < CLICK) return;
      this.send({ type: "grab", rest: hit.rest, place: hit.place });
    }
    // A body is moved across the line of sight, and a linkage in its plane.
    const [eye, normal] = [this.camera.eye, this.seen.shapes[pane].sketch ? /** @type {Vector} */ ([0, 0, 1]) : this.camera.axes[2]];
    const [from, to] = [first, pixel].map((own) => {
      const ray = this.camera.ray(own);
      return plusScaled(eye, dot(minus(hit.place, eye), normal) / dot(ray, normal), ray);
    });
    press.offset = minus(to, from);
    this.send({ type: "drag", offset: press.offset });
  }

  /** @param {Press} press */
  end({ pane, hit, offset, first }) {
    this.press = null;
    if (offset) this.send({ type: "release" });
    else if (hit && this.seen.shapes[pane].sketch) this.selected = hit.line;
    else if (hit) this.send({ type: "poke", rest: hit.rest, place: hit.place, direction: this.camera.ray(first) });
  }

  /** Returns whether the key was one of the viewer's. @param {KeyboardEvent} event */
  type({ code, key, target, repeat, shiftKey, ctrlKey, metaKey, altKey }) {
    const isField = target instanceof HTMLInputElement && (target.type !== "range" || key in GROWTHS);
    const isWidgets = (target instanceof HTMLSelectElement && key in GROWTHS) || (target instanceof HTMLButtonElement && key === " ");
    if (ctrlKey || metaKey || altKey || isField || isWidgets) return false;
    const shortcut = this.shortcuts[key.toLowerCase()];
    if (code in WAYS) {
      if (!repeat) this.walking.set(code, performance.now());
    } else if (key in GROWTHS && this.selected !== null) {
      this.send({ type: "resize", length: this.selected, factor: (shiftKey ? 1.001 : 1.01) ** GROWTHS[key] });
    } else if (shortcut) {
      shortcut();
    } else {
      return false;
    }
    return true;
  }

  /** Moves the camera for the keys that are down, and returns whether there are any. */
  walk() {
    for (const [code, since] of this.walking) {
      this.walking.set(code, performance.now());
      this.camera.move(plusScaled([0, 0, 0], (WALK * (performance.now() - since)) / 1000, WAYS[code]));
    }
    return this.walking.size > 0;
  }
}
