// The socket to the solver. docs/viewer.md has the messages.

/**
 * @typedef {object} Choice
 * @property {string[]} integrators
 * @property {number} dt
 * @property {number} stiffness
 *
 * @typedef {object} Settings
 * @property {string} title
 * @property {Choice | null} choice It is null for a linkage.
 * @property {{ name: string, refusal: string | null }[]} integrators
 * @property {boolean} playing
 * @property {boolean} wireframe
 * @property {number} pace
 * @property {string} color
 * @property {string[]} warnings
 * @property {string | null} error
 * @property {string} notice
 *
 * @typedef {object} Sketch What a linkage has besides its links.
 * @property {string[]} names
 * @property {number[]} fixed
 * @property {{ label: string, length: number, is_drive: boolean }[]} lengths
 * @property {[number, number][][]} traces
 * @property {[number, number][]} target
 *
 * @typedef {object} Shape What stays the same in a pane from frame to frame.
 * @property {number} pane
 * @property {number} id
 * @property {number} nodes The points of the bodies. Those of the obstacles follow.
 * @property {number | null} floor
 * @property {number} thickness Of the lines of the bodies.
 * @property {Sketch | null} sketch
 * @property {Float32Array} rest
 * @property {Uint32Array} solids
 * @property {Uint32Array} sheets
 * @property {Uint32Array} obstacles
 * @property {Uint32Array} lines
 * @property {Uint32Array} outlines
 * @property {Uint32Array} wires
 *
 * @typedef {object} Pane
 * @property {string} name
 * @property {string} readout
 * @property {string | null} stopped
 * @property {boolean} is_sound Whether its motion is fit to set a scale by.
 * @property {number[]} energies Kinetic, elastic and total.
 * @property {number | null} held The node in the hand.
 * @property {Float32Array} points x, y, z and the value that colours it.
 *
 * @typedef {object} Frame
 * @property {number} time
 * @property {number} steps
 * @property {number} clock In seconds of real time.
 * @property {number} loads How many times the file has been read again.
 * @property {number} starts How many times the run has begun.
 * @property {string} color
 * @property {Pane[]} panes
 *
 * @typedef {(command: { type: string } & Record<string, unknown>) => void} Send
 */

const SHAPE_ARRAYS = ["solids", "sheets", "obstacles", "lines", "outlines", "wires"];

/**
 * A binary message is the length of a JSON header, that header, and the arrays whose `sizes` it has.
 * @param {ArrayBuffer} buffer
 */
function unpack(buffer) {
  let offset = 4 + new DataView(buffer).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, offset - 4)));
  const arrays = /** @type {number[]} */ (header.sizes).map((size) => buffer.slice(offset, (offset += 4 * size)));
  return { header, arrays };
}

/**
 * @param {object} listener
 * @param {(settings: Settings) => void} listener.settings
 * @param {(shape: Shape) => void} listener.shape
 * @param {(frame: Frame) => void} listener.frame
 * @param {(cause: string) => void} listener.refused
 * @param {() => void} listener.closed
 * @returns {Send}
 */
export function connect(listener) {
  const socket = new WebSocket(`ws://${location.host}/socket`);
  /** @type {Send} */
  const send = (command) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(command));
  };
  socket.binaryType = "arraybuffer";
  socket.onopen = () => send({ type: "ready" });
  socket.onclose = listener.closed;
  socket.onmessage = ({ data }) => {
    if (typeof data === "string") {
      const message = JSON.parse(data);
      return message.type === "settings" ? listener.settings(message) : listener.refused(message.cause);
    }
    const { header, arrays } = unpack(data);
    if (header.type === "shape") {
      const cells = SHAPE_ARRAYS.map((name, index) => [name, new Uint32Array(arrays[index + 1])]);
      listener.shape({ ...header, rest: new Float32Array(arrays[0]), ...Object.fromEntries(cells) });
    } else {
      arrays.forEach((array, pane) => (header.panes[pane].points = new Float32Array(array)));
      listener.frame(header);
    }
  };
  return send;
}
