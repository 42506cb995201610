#!/usr/bin/env python3
"""Times the pile beside MuJoCo's flex, and measures the deepest penetration of each: pile.py BINARY

It needs `pip install mujoco ipctk meshio scipy`.
Projection and MuJoCo get the largest step that they survive.
"""

import json
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from itertools import combinations, permutations
from pathlib import Path

import ipctk
import meshio
import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

PILE = Path(__file__).resolve().parent / "contact/pile.toml"
SCENE = tomllib.loads(PILE.read_text())
DURATION, FRAME = 0.6, 0.02
STEPS = [2e-2, 1e-2, 5e-3, 2e-3, 1e-3, 5e-4, 2e-4, 1e-4]
Points = NDArray[np.float64]


class Body:
    def __init__(self, name: str) -> None:
        table = SCENE["solid"][name]
        rows = [line.split() for line in (PILE.parent / table["mesh"]).read_text().splitlines()]
        turn = table.get("rotate", {"axis": [1, 0, 0], "angle": 0})
        rotation = Rotation.from_rotvec(np.multiply(turn["axis"], turn["angle"]), degrees=True)
        self.name, self.poisson = name, table["poisson"]
        self.points = (
            rotation.apply(np.array([row[1:] for row in rows if row[0] == "v"], float)) + table["translate"]
        )
        self.tets = np.array([row[1:] for row in rows if row[0] == "t"], int)
        self.mass = table["density"] * np.abs(np.linalg.det(self.edges(self.points))).sum() / 6
        faces = Counter(face for tet in self.tets for face in combinations(sorted(tet), 3))
        self.faces = [list(face) for face, count in faces.items() if count == 1]

    def edges(self, points: Points) -> Points:
        return np.asarray(points[self.tets[:, 1:]] - points[self.tets[:, :1]])

    def depth(self, own: Points, others: Points) -> float:
        """Of the deepest of `others`, when its nodes are at `own`."""
        near = others[np.all((others > own.min(0)) & (others < own.max(0)), axis=1)]
        shares = np.einsum(
            "pti,tij->ptj", near[:, None] - own[self.tets[:, 0]], np.linalg.inv(self.edges(own))
        )
        inside = near[np.any((shares.min(2) > 0) & (shares.sum(2) < 1), axis=1)]
        squares = (
            min(ipctk.point_triangle_distance(point, *own[face]) for face in self.faces) for point in inside
        )
        return float(max(squares, default=0) ** 0.5)


BODIES = [Body(name) for name in SCENE["solid"]]
PLANES = [obstacle["plane"] for obstacle in SCENE["obstacle"].values()]


def penetration(points: Points) -> float:
    """Of any node, into a wall or another body."""
    placed = zip(BODIES, np.split(points, np.cumsum([len(body.points) for body in BODIES])[:-1]), strict=True)
    depths = [body.depth(own, other) for (body, own), (_, other) in permutations(placed, 2)]
    return max(depths + [float(-((points - plane["point"]) @ plane["normal"]).min()) for plane in PLANES])


def by_stiffstep(binary: str, method: str, integrator: str, dt: float) -> tuple[float, list[Points]] | None:
    time_table = f"time={{ integrator = '{integrator}', dt = {dt}, duration = {DURATION} }}"
    settings = [
        time_table,
        f"contact.method={method}",
        f"output={{ frames = 'vtu', every = {round(FRAME / dt)} }}",
    ]
    with tempfile.TemporaryDirectory() as out:
        options = [word for setting in settings for word in ("--set", setting)]
        command = [binary, "run", str(PILE), "--out", out, "--threads", "1", "--json", *options]
        summary = json.loads(subprocess.run(command, check=False, capture_output=True).stdout)
        if summary["status"] != "completed" or summary["warnings"]:
            return None
        return summary["seconds"]["stepping"], [
            meshio.read(path).points for path in Path(out).glob("frames/*.vtu")
        ]


def words(values: object) -> str:
    return " ".join(map(str, np.ravel(np.asarray(values))))


def by_mujoco(dt: float, hardness: str = "") -> tuple[float, list[Points]] | None:
    """By its implicit integrator, and without self-collision, which this pile does not need."""
    friction, young = SCENE["contact"]["friction"], SCENE["parameters"]["young"]
    walls = [
        f'<geom type="plane" size="0 0 1" pos="{words(plane["point"])}"'
        f' zaxis="{words(plane["normal"])}" friction="{friction}" {hardness}/>'
        for plane in PLANES
    ]
    flexes = [
        f'<flexcomp name="{body.name}" type="direct" dim="3" radius="1e-4" mass="{body.mass}"'
        f' point="{words(body.points)}" element="{words(body.tets)}">'
        f'<elasticity young="{young}" poisson="{body.poisson}"/>'
        f'<contact selfcollide="none" friction="{friction}" {hardness}/></flexcomp>'
        for body in BODIES
    ]
    options = (
        f'<size memory="2G"/><option timestep="{dt}" integrator="discrete" solver="CG" tolerance="1e-6"/>'
    )
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco>{options}<worldbody>{''.join(walls + flexes)}</worldbody></mujoco>"
    )
    data, frames, began = mujoco.MjData(model), [], time.perf_counter()
    for _ in range(round(DURATION / FRAME)):
        mujoco.mj_step(model, data, round(FRAME / dt))
        frames.append(data.flexvert_xpos.copy())
        if any(data.warning.number) or np.abs(data.qvel).max() > 50:
            return None
    return time.perf_counter() - began, frames


def report(name: str, dt: float, run: tuple[float, list[Points]] | None) -> bool:
    if run:
        print(f"| {name} | {dt:g} | {run[0]:.1f} | {1e3 * max(map(penetration, run[1])):.2g} |", flush=True)
    return run is not None


def main(binary: str) -> None:
    mujoco.set_mju_user_warning(lambda _: None)
    print("| solver | step (s) | time (s) | deepest penetration (mm) |")
    for method in ["barrier", "penalty"]:
        assert report(
            f"`{method}`, backward Euler", FRAME, by_stiffstep(binary, method, "backward-euler", FRAME)
        )
    explicit = "`projection`, symplectic Euler"
    assert any(
        report(explicit, dt, by_stiffstep(binary, "projection", "symplectic-euler", dt)) for dt in STEPS
    )
    assert any(report(f"MuJoCo {mujoco.__version__}", dt, by_mujoco(dt)) for dt in STEPS)
    hard = 'solref="0.002 1" solimp="0.99 0.999 0.001"'
    assert report("MuJoCo, with hard contact", 1e-3, by_mujoco(1e-3, hard))


if __name__ == "__main__":
    main(sys.argv[1])
