// The side panel and the captions. Whatever comes from the experiment is set as text, never as markup.

import { short } from "./chart.js";

/** @import { Choice, Frame, Send, Settings } from "./connection.js" */

/** @type {Record<string, string>} */
const LEGENDS = {
  stress: "von Mises stress (Pa)",
  plastic_strain: "plastic strain",
  strain: "strain of edges",
  velocity: "speed (m/s)",
  displacement: "displacement (m)",
};

/** In seconds: the time over which the speed is measured. */
const WINDOW = 1;

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (element(id));

/** Hidden if there is no text. @param {HTMLElement} box @param {Element} line @param {string | null} text */
function say(box, line, text) {
  box.hidden = !text;
  if (line.textContent !== (text ?? "")) line.textContent = text;
}

/** @param {string | null} text */
export const showError = (text) => say(element("error"), element("error"), text);

export class Controls {
  /** @type {Choice | null} */
  choice = null;
  playing = false;
  /** The latest frames. @type {Pick<Frame, "time" | "steps" | "clock" | "starts">[]} */
  recent = [];

  /** @param {Send} send */
  constructor(send) {
    const commands = { step: "#step", reset: "#reset, .stopped button", save: "#save", bake: "#bake" };
    for (const [type, selector] of Object.entries(commands)) {
      document.querySelectorAll(selector).forEach((button) => button.addEventListener("click", () => send({ type })));
    }
    // Or Space would press the same button again.
    document.querySelectorAll("button").forEach((button) => button.addEventListener("pointerup", () => button.blur()));
    element("play").onclick = () => send({ type: "play", playing: !this.playing });
    element("color").onchange = () => send({ type: "color", color: field("color").value });
    element("pace").onchange = () => send({ type: "pace", pace: Number(field("pace").value) });
    /** @param {Partial<Choice>} change */
    const choose = (change) => {
      this.choice = this.choice && { ...this.choice, ...change };
      send({ type: "choose", choice: this.choice });
    };
    for (const id of ["integrator", "second"]) {
      element(id).onchange = () => choose({ integrators: [field("integrator").value, field("second").value].filter(Boolean) });
    }
    for (const key of ["dt", "stiffness"]) {
      element(key).onchange = () => {
        choose({ [key]: Number(field(key).value.replace(",", ".")) || 0 });
        element(key).blur();
      };
      element(`${key}-slider`).oninput = () => {
        field(key).value = short(10 ** Number(field(`${key}-slider`).value), 2);
        choose({ [key]: Number(field(key).value) });
      };
    }
  }

  /** @param {Settings} settings */
  showSettings({ title, choice, integrators, playing, pace, color, warnings, error, notice }) {
    if (playing !== this.playing) this.recent = [];
    [this.choice, this.playing] = [choice, playing];
    document.title = `${title} · stiffstep`;
    element("title").textContent = title;
    element("play").textContent = playing ? "Pause" : "Play";
    element("notice").textContent = notice;
    element("warnings").replaceChildren(...warnings.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
    [field("pace").value, field("color").value] = [String(pace), color];
    showError(error);
    for (const id of ["dynamics", "chart", "speed"]) element(id).hidden = !choice;
    if (!choice) return;
    ["integrator", "second"].forEach((id, pane) => {
      const options = integrators.map(({ name, refusal }) => Object.assign(new Option(name), { disabled: !!refusal, title: refusal ?? "" }));
      element(id).replaceChildren(...(pane ? [new Option("nothing", "")] : []), ...options);
      field(id).value = choice.integrators[pane] ?? "";
    });
    for (const key of /** @type {const} */ (["dt", "stiffness"])) {
      if (element(`${key}-slider`).matches(":active") || document.activeElement === element(key)) continue;
      [field(key).value, field(`${key}-slider`).value] = [short(choice[key], 4), String(Math.log10(choice[key]))];
    }
  }

  /** @param {Frame} frame @param {number} top Of the scale of colours. */
  showFrame({ panes, color, time, steps, clock, starts }, top) {
    [...element("panes").children].forEach((section, index) => {
      const [name, readout, stopped] = /** @type {HTMLElement[]} */ ([...section.children]);
      say(/** @type {HTMLElement} */ (section), name, panes[index]?.name);
      say(readout, readout, panes[index]?.readout);
      say(stopped, stopped.children[0], panes[index]?.stopped);
    });
    say(element("legend"), element("legend-name"), LEGENDS[color]);
    element("legend-top").textContent = short(top, 2);
    this.recent = this.recent.filter((own, index, all) => own.starts === starts && (own.clock > clock - WINDOW || index === all.length - 1));
    const [first] = this.recent;
    const isMoving = this.playing && first && steps > first.steps;
    const rates = isMoving ? [time - first.time, steps - first.steps].map((gain) => short(gain / (clock - first.clock), 2)) : null;
    element("speed").textContent = `t = ${short(time, 4)} s\n${rates ? `${rates[0]} × real time, ${rates[1]} steps a second` : " "}`;
    this.recent.push({ time, steps, clock, starts });
  }
}
