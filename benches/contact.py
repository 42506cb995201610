#!/usr/bin/env python3
"""Times the scenes of `contact/` against MuJoCo's intersection-free mode on the drape: contact.py BINARY

It needs `pip install mujoco`. MuJoCo has no such mode for solids, so its time for the drape is the unit
of all three. Exits 0 if each is within its goal.
"""

import json
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

import mujoco
import numpy as np

SCENES = Path(__file__).resolve().with_name("contact")
GOALS = {"pile": 1.2, "cube": 0.13, "drape": 1.0}
POISSON = 1 / 3  # that of a net of springs


def words(values: object) -> str:
    return " ".join(map(str, np.ravel(np.asarray(values))))


def peer_seconds() -> float:
    """MuJoCo's cloth is a continuum shell, here of about the stiffness of the springs."""
    scene = tomllib.loads((SCENES / "drape.toml").read_text())
    cloth, ball = scene["cloth"]["sheet"], scene["obstacle"]["ball"]["sphere"]
    (side, _), (cells, _) = cloth["grid"]["size"], cloth["grid"]["cells"]
    z, x = np.mgrid[: cells + 1, : cells + 1].reshape(2, -1) * side / cells
    cos, sin = (f(np.radians(cloth["rotate"]["angle"])) for f in (np.cos, np.sin))
    points = np.c_[cos * x + sin * z, 0 * x, cos * z - sin * x] + cloth["translate"]
    corners = np.arange(len(x)).reshape(cells + 1, -1)[:-1, :-1].reshape(-1, 1)
    triangles = np.r_[corners + [0, cells + 1, cells + 2], corners + [cells + 2, 1, 0]]
    stretching = 2 / 3**0.5 * cloth["stiffness"]
    thickness = (12 * (1 - POISSON**2) * cloth["bending"] / stretching) ** 0.5
    friction = f'friction="{scene["contact"]["friction"]}"'
    model = mujoco.MjModel.from_xml_string(f"""
<mujoco><size memory="1G"/>
  <option timestep="{scene["time"]["dt"]}" gravity="0 -9.81 0" integrator="discrete" solver="CG"
          iterations="1000" tolerance="1e-8"/>
  <worldbody>
    <geom size="{ball["radius"]}" pos="{words(ball["center"])}" {friction}/>
    <geom type="plane" size="0 0 1" zaxis="0 1 0" {friction}/>
    <flexcomp name="sheet" type="direct" dim="2" radius="{cloth["thickness"] / 2}"
              mass="{cloth["density"] * side**2}" point="{words(points)}" element="{words(triangles)}">
      <elasticity young="{stretching / thickness}" poisson="{POISSON}" thickness="{thickness}"
                  elastic2d="both"/>
      <contact ipc="true" {friction}/>
    </flexcomp>
  </worldbody>
</mujoco>""")
    data, began = mujoco.MjData(model), time.process_time()
    mujoco.mj_step(model, data, nstep=scene["time"]["steps"])
    return time.process_time() - began


def stepping(binary: str, name: str, threads: int) -> tuple[float, dict[str, int]]:
    """The seconds and the counts."""
    with tempfile.TemporaryDirectory() as out:
        command = [binary, "run", str(SCENES / f"{name}.toml"), "--out", out, "--threads", str(threads)]
        summary = json.loads(subprocess.run([*command, "--json"], check=True, capture_output=True).stdout)
    return float(summary["seconds"]["stepping"]), summary["counts"]


def main(binary: str) -> bool:
    print("| scene | time | iterations | factorisations | gain from a second thread |")
    holds = True
    for name, goal in GOALS.items():
        unit, (seconds, counts) = peer_seconds(), stepping(binary, name, 1)
        gain = seconds / stepping(binary, name, 2)[0]
        work = f"{counts['newton_iterations']} | {counts['factorizations']}"
        print(f"| {name} | {seconds / unit:.2f} | {work} | {gain:.2f} |", flush=True)
        holds &= seconds <= goal * unit
    return holds


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
