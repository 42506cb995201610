#!/usr/bin/env python3
"""Writes the example meshes beside this file. It needs `pip install gmsh`.

The coarse ones are for quadratic elements, and are second-order `.msh` files where the shape is curved.
The fine ones are for linear elements.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import gmsh

Points = Sequence[Sequence[float]]
Tets = Sequence[Sequence[int]]

BEAM = "A beam of 1 x 0.2 x 0.2 m."
NOTCHED_BAR = "A bar of 0.2 x 0.05 x 0.04 m, with a notch in its top edge."


def coordinates(point: Sequence[float]) -> str:
    return " ".join(f"{round(x, 7) + 0.0:.7g}" for x in point)


def write(name: str, description: str, points: Points, tets: Tets) -> None:
    lines = [f"# {description}"]
    lines += [f"v {coordinates(point)}" for point in points]
    lines += ["t " + " ".join(map(str, tet)) for tet in tets]
    Path(__file__).with_name(f"{name}.mesh").write_text("\n".join(lines) + "\n")


def write_curved(name: str, points: Points, tets: Tets) -> None:
    """Ten-node tetrahedra, in version 2.2 of Gmsh's format."""
    lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat", "$Nodes", str(len(points))]
    lines += [f"{tag} {coordinates(point)}" for tag, point in enumerate(points, 1)]
    lines += ["$EndNodes", "$Elements", str(len(tets))]
    lines += [f"{tag} 11 2 0 1 " + " ".join(str(node + 1) for node in tet) for tag, tet in enumerate(tets, 1)]
    Path(__file__).with_name(f"{name}.msh").write_text("\n".join([*lines, "$EndElements\n"]))


def alternating_cells(
    counts: tuple[int, int, int], spacing: tuple[float, float, float]
) -> tuple[Points, Tets]:
    """Five elements a cell, mirrored from each cell to the next, so that no diagonal is favoured."""
    grid = itertools.product(*(range(count + 1) for count in counts))
    number = {node: index for index, node in enumerate(grid)}
    tets = []
    for cell in itertools.product(*map(range, counts)):
        corners = list(itertools.product(*((start, start + 1) for start in cell)))
        core = [corner for corner in corners if sum(corner) % 2 == 0]
        tets.append(core)
        for tip in (corner for corner in corners if corner not in core):
            beside = [c for c in core if sum(abs(a - b) for a, b in zip(c, tip, strict=True)) == 1]
            tets.append([tip, *beside])
    points = [[step * i for step, i in zip(spacing, node, strict=True)] for node in number]
    return points, [[number[c] for c in tet] for tet in tets]


def meshed(
    shape: Callable[[], object], size: float, order: int = 1, netgen: bool = True
) -> tuple[Points, Tets]:
    """Netgen's optimiser mends slivers, but it adds many nodes to a coarse mesh of a thin part."""
    gmsh.clear()
    shape()
    gmsh.model.occ.synchronize()
    gmsh.option.setNumber("Mesh.MeshSizeMin", 0.8 * size)
    gmsh.option.setNumber("Mesh.MeshSizeMax", size)
    gmsh.model.mesh.generate(3)
    if netgen:
        gmsh.model.mesh.optimize("Netgen")
    if order == 2:
        gmsh.model.mesh.setOrder(2)
        gmsh.model.mesh.optimize("HighOrder")
    kind, nodes = (11, 10) if order == 2 else (4, 4)
    tags, places, _ = gmsh.model.mesh.getNodes()
    position = dict(zip(tags, places.reshape(-1, 3), strict=True))
    tets = gmsh.model.mesh.getElementsByType(kind)[1].reshape(-1, nodes)
    number = {tag: index for index, tag in enumerate(sorted(set(tets.ravel())))}
    return [position[tag] for tag in number], [[number[tag] for tag in tet] for tet in tets]


def sphere() -> None:
    gmsh.model.occ.addSphere(0, 0, 0, 0.1)


def cone() -> None:
    gmsh.model.occ.addCone(0, 0, 0, 0, 0.15, 0, 0, 0.1)


def ellipsoid() -> None:
    gmsh.model.occ.dilate([(3, gmsh.model.occ.addSphere(0, 0, 0, 1))], 0, 0, 0, 0.15, 0.1, 0.075)


def bracket() -> None:
    occ = gmsh.model.occ
    body = occ.addBox(0, 0, 0, 0.4, 0.12, 0.06)
    holes = [(3, occ.addCylinder(x, 0.06, -1, 0, 0, 2, r)) for x, r in ((0.13, 0.025), (0.29, 0.02))]
    occ.cut([(3, body)], holes)


def notched(length: float, height: float, thickness: float) -> None:
    occ = gmsh.model.occ
    middle, depth = length / 2, height / 5
    outline = [(0, 0), (length, 0), (length, height), (middle + depth / 3, height), (middle, height - depth)]
    points = [occ.addPoint(x, y, 0) for x, y in [*outline, (middle - depth / 3, height), (0, height)]]
    lines = [occ.addLine(a, b) for a, b in itertools.pairwise([*points, points[0]])]
    occ.extrude([(2, occ.addPlaneSurface([occ.addCurveLoop(lines)]))], 0, 0, thickness)


def write_pipe(bore: float, outside: float, length: float, size: float) -> None:
    """A quarter of a thick pipe along z, in curved second-order elements, with its sides as groups."""
    gmsh.clear()
    occ = gmsh.model.occ
    quarter = occ.addCylinder(0, 0, 0, 0, 0, length, outside, angle=math.pi / 2)
    occ.cut([(3, quarter)], [(3, occ.addCylinder(0, 0, 0, 0, 0, length, bore))])
    occ.synchronize()
    boxes: dict[str, list[tuple[float, ...]]] = {
        "bore": [(0, 0, 0, bore, bore, length)],
        "cut-x": [(0, 0, 0, 0, outside, length)],
        "cut-y": [(0, 0, 0, outside, 0, length)],
        "ends": [(0, 0, z, outside, outside, z) for z in (0, length)],
    }
    for name, around in boxes.items():
        padded = [[x - 1e-6 for x in box[:3]] + [x + 1e-6 for x in box[3:]] for box in around]
        faces = [tag for box in padded for _, tag in gmsh.model.getEntitiesInBoundingBox(*box, dim=2)]
        gmsh.model.addPhysicalGroup(2, faces, name=name)
    gmsh.model.addPhysicalGroup(3, [tag for _, tag in gmsh.model.getEntities(3)], name="pipe")
    gmsh.option.setNumber("Mesh.MeshSizeMin", size)
    gmsh.option.setNumber("Mesh.MeshSizeMax", size)
    gmsh.model.mesh.generate(3)
    gmsh.model.mesh.setOrder(2)
    gmsh.write(str(Path(__file__).with_name("pipe.msh")))


def write_roller(sides: int, radius: float, length: float) -> None:
    turns = [2 * math.pi * side / sides for side in range(sides)]
    rim = [
        (round(radius * math.cos(turn), 7) + 0.0, round(radius * math.sin(turn), 7) + 0.0) for turn in turns
    ]
    lines = [f"# A cylinder along z, of radius {radius} m and length {length} m."]
    lines += [f"v {x:g} {y:g} {z:g}" for z in (-length / 2, length / 2) for x, y in rim]
    back, front = range(1, sides + 1), range(sides + 1, 2 * sides + 1)
    faces = [[back[i - 1], back[i], front[i], front[i - 1]] for i in range(sides)]
    lines += ["f " + " ".join(map(str, face)) for face in [*faces, back[::-1], front]]
    Path(__file__).with_name("roller.obj").write_text("\n".join(lines) + "\n")


def write_balloon(levels: int, radius: float) -> None:
    """An icosahedron whose faces are each split in four, `levels` times over."""
    signs = itertools.product((-1.0, 1.0), (-(1 + 5**0.5) / 2, (1 + 5**0.5) / 2))
    corners = [point for a, b in signs for point in ((0.0, a, b), (a, b, 0.0), (b, 0.0, a))]
    faces: Sequence[Sequence[tuple[float, ...]]] = [
        face
        for face in itertools.combinations(corners, 3)
        if all(math.dist(*edge) < 2.1 for edge in itertools.combinations(face, 2))
    ]
    for _ in range(levels):
        middles = [
            [tuple((p + q) / 2 for p, q in zip(f[i - 1], f[i], strict=True)) for i in range(3)] for f in faces
        ]
        tips = [[f[i], m[(i + 1) % 3], m[i]] for f, m in zip(faces, middles, strict=True) for i in range(3)]
        faces = [*middles, *tips]
    number = {point: index for index, point in enumerate(dict.fromkeys(itertools.chain(*faces)), 1)}
    lines = [f"# A sphere of radius {radius} m. Its faces wind either way."]
    lines += ["v " + " ".join(f"{radius * x / math.hypot(*point):.6g}" for x in point) for point in number]
    lines += ["f " + " ".join(str(number[point]) for point in face) for face in faces]
    Path(__file__).with_name("balloon.obj").write_text("\n".join(lines) + "\n")


def write_roof(cells: int) -> None:
    """The same triangles as a grid of `cells` by `cells`, bent onto the cylinder."""
    lines = [
        "# A quarter of the Scordelis-Lo roof: "
        "40 degrees from the crown of a cylinder along z, of radius 25 m."
    ]
    for k, i in itertools.product(range(cells + 1), repeat=2):
        turn = math.radians(40) * i / cells
        lines.append(f"v {25 * math.sin(turn):.8g} {25 * math.cos(turn):.8g} {25 * k / cells:.8g}")
    for k, i in itertools.product(range(cells), repeat=2):
        near, far = 1 + i + k * (cells + 1), 1 + i + (k + 1) * (cells + 1)
        lines += [f"f {near} {far + 1} {near + 1}", f"f {near} {far} {far + 1}"]
    Path(__file__).with_name("roof.obj").write_text("\n".join(lines) + "\n")


def write_fine() -> None:
    corner: Points = [[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0], [0, 0, 0.1]]
    write("single-tet", "One element with legs of 0.1 m.", corner, [[0, 1, 2, 3]])
    write("cube", "A cube of side 0.1 m.", *alternating_cells((4, 4, 4), (0.025, 0.025, 0.025)))
    write("beam-fine", BEAM, *alternating_cells((20, 4, 4), (0.05, 0.05, 0.05)))
    write("sphere", "A sphere of radius 0.1 m.", *meshed(sphere, 0.035))
    write("ellipsoid", "Semi-axes of 0.15, 0.1 and 0.075 m.", *meshed(ellipsoid, 0.032))
    description = "A cone 0.15 m high and 0.2 m wide, with its tip down at the origin."
    write("cone", description, *meshed(cone, 0.026))
    write("bracket", "A block of 0.4 x 0.12 x 0.06 m with two holes.", *meshed(bracket, 0.0135))
    write("notched-bar-fine", NOTCHED_BAR, *meshed(lambda: notched(0.2, 0.05, 0.04), 0.009))


def write_two_blocks() -> None:
    points, tets = alternating_cells((4, 1, 1), (0.125, 0.1, 0.1))
    write(
        "two-blocks",
        "A beam of 1 x 0.1 x 0.1 m in two halves, which share no node.",
        [*points, *([x + 0.5, y, z] for x, y, z in points)],
        [*tets, *([node + len(points) for node in tet] for tet in tets)],
    )


def write_coarse() -> None:
    write("beam", BEAM, *alternating_cells((8, 2, 2), (0.125, 0.1, 0.1)))
    plate = meshed(lambda: notched(0.2, 0.15, 0.03), 0.02, netgen=False)
    write("notched-plate", "A plate of 0.2 x 0.15 x 0.03 m, with a notch in its top edge.", *plate)
    write("notched-bar", NOTCHED_BAR, *meshed(lambda: notched(0.2, 0.05, 0.04), 0.02, netgen=False))
    tile = meshed(lambda: gmsh.model.occ.addBox(-0.15, 0, -0.1, 0.3, 0.03, 0.2), 0.028, netgen=False)
    write("tile", "A plate of 0.3 x 0.03 x 0.2 m.", *tile)
    write_curved("bracket", *meshed(bracket, 0.035, order=2, netgen=False))
    # A cone's tip and a sphere's seam would otherwise refine the whole body.
    gmsh.option.setNumber("Mesh.MeshSizeExtendFromBoundary", 0)
    write_curved("sphere", *meshed(sphere, 0.08, order=2))
    write_curved("ellipsoid", *meshed(ellipsoid, 0.075, order=2))
    write_curved("cone", *meshed(cone, 0.09, order=2))


def main() -> None:
    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    write_fine()
    write_coarse()
    write_pipe(0.05, 0.1, 0.025, 0.025)
    gmsh.finalize()
    write_two_blocks()
    write_roller(48, 0.12, 0.3)
    write_balloon(3, 0.1)
    write_roof(32)


if __name__ == "__main__":
    main()
