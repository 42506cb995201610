// Starts `stiffstep view` in a folder of its own, and shows it in Chromium.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export const BINARY = resolve(process.env.STIFFSTEP ?? "target/debug/stiffstep");

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("Install chromium, or name one in CHROMIUM.");
  const args = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic", "--disable-background-networking"];
  return chromium.launch({ executablePath, args });
}

/** `experiment` is the text of one, or the name of a bundled one. `wrapper` is a command to run it under. */
export async function view(browser, experiment, { options = [], viewport = { width: 1000, height: 640 }, wrapper = [] } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "stiffstep-view-"));
  const write = (text) => writeFileSync(join(folder, "case.toml"), text);
  const isText = experiment.includes("=");
  if (isText) write(experiment);
  const [command, ...words] = [...wrapper, BINARY, "view", isText ? "case.toml" : experiment];
  const server = spawn(command, [...words, "--port", "0", "--no-open", "--json", "--out", "out", ...options], {
    cwd: folder,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [line] = await once(createInterface({ input: server.stdout }), "line");
  const [{ url }, page, errors] = [JSON.parse(line), await browser.newPage({ viewport }), []];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || request.url().startsWith("data:") || errors.push(request.url()));
  await page.goto(url);
  await page.evaluate(async () => Object.assign(globalThis, await import("/main.js")) && null);

  /** Evaluates a function of the page's `{ seen, camera }`. */
  const read = (reader, argument) => page.evaluate(`(${reader})({ seen, camera }, ${JSON.stringify(argument)})`);
  const until = async (condition, argument) => {
    for (const began = Date.now(); !(await read(condition, argument)); await page.waitForTimeout(30)) {
      if (Date.now() - began > 40_000) throw new Error(`Still not so: ${condition} ${errors}`);
    }
  };
  const drawn = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  const place = (node, pane = 0) => read(({ seen }, [node, pane]) => [...seen.frame.panes[pane].points.slice(4 * node, 4 * node + 3)], [node, pane]);
  const pixelAt = (place) => read(({ camera }, place) => camera.projector()(place).slice(0, 2), place);
  const close = async () => {
    await page.close();
    server.kill();
    await once(server, "exit");
    rmSync(folder, { recursive: true });
  };
  await until(({ seen }) => seen.frame);
  await drawn();
  return { page, folder, errors, write, read, until, drawn, place, pixelAt, close };
}
