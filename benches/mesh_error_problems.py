"""The boxes on which mesh_error is measured. Each is clamped at x = 0, and has μ = 1 and a density of 1."""

from typing import NamedTuple

Cells = tuple[int, int, int]


class Problem(NamedTuple):
    name: str
    size: tuple[float, float, float]
    poisson: float
    # sag and hang: gravity along y and x. tip: a traction along y on the far end. punch: one along x on a
    # quarter of it. twist, squeeze and shear: that end is moved. modes: the lowest MODES frequencies.
    drive: str
    # The graded hexahedra of the peer, then the meshes of each element.
    graded: Cells
    quadratic: list[Cells]
    linear: list[Cells]
    # The half above the middle in y is this many times stiffer.
    contrast: float = 1

    @property
    def key(self) -> str:
        return f"{self.name}, ν = {self.poisson}"

    @property
    def is_moved(self) -> bool:
        return self.drive in ("twist", "squeeze", "shear")


MODES = 4
BEAM, ROD, SHAFT, PLATE = (1, 0.2, 0.2), (1, 0.02, 0.02), (0.5, 0.1, 0.1), (0.3, 0.005, 0.2)
BLOCK, CUBE, STUB, SLAB = (0.05, 0.1, 0.1), (0.1, 0.1, 0.1), (0.2, 0.1, 0.1), (0.1, 0.2, 0.2)
BEAMS: list[Cells] = [(10, 2, 2), (20, 4, 4)]


def at(nu: float) -> list[Problem]:
    return [
        Problem("beam", BEAM, nu, "sag", (6, 3, 3), [(5, 1, 1), (10, 2, 2)], [*BEAMS, (40, 8, 8)]),
        Problem("laminate", BEAM, nu, "tip", (6, 6, 3), [(5, 2, 1), (10, 2, 2)], BEAMS, contrast=20),
        Problem("rod", ROD, nu, "tip", (9, 3, 3), [(6, 1, 1), (25, 1, 1)], [(25, 1, 1), (100, 2, 2)]),
        Problem("shaft", SHAFT, nu, "twist", (4, 4, 4), [(5, 1, 1), (10, 2, 2)], BEAMS),
        Problem("block", BLOCK, nu, "squeeze", (5, 5, 5), [(2, 3, 3), (4, 5, 5)], [(4, 5, 5), (8, 10, 10)]),
        Problem("cube", CUBE, nu, "shear", (4, 4, 4), [(2, 2, 2), (4, 4, 4)], [(4, 4, 4), (10, 10, 10)]),
        Problem("plate", PLATE, nu, "sag", (7, 2, 6), [(6, 1, 4), (18, 1, 12)], [(6, 1, 4), (18, 1, 12)]),
        Problem("stub", STUB, nu, "hang", (5, 4, 4), [(2, 1, 1), (6, 3, 3)], [(4, 2, 2), (12, 6, 6)]),
        Problem("punch", SLAB, nu, "punch", (4, 6, 6), [(2, 4, 4), (3, 6, 6)], [(4, 8, 8), (7, 14, 14)]),
        Problem("beam's modes", BEAM, nu, "modes", (6, 3, 3), [(5, 1, 1), (10, 2, 2)], BEAMS),
        Problem("plate's modes", PLATE, nu, "modes", (7, 1, 5), [(6, 1, 4), (18, 1, 12)], [(18, 1, 12)]),
    ]


PROBLEMS = [
    *at(0.3),
    *at(0.499),
    Problem(
        "strip", (1, 0.01, 0.1), 0, "tip", (8, 2, 3), [(5, 1, 1), (20, 2, 4)], [(20, 2, 4), (100, 3, 10)]
    ),
    Problem("foil", (1, 0.001, 0.5), 0.3, "sag", (8, 1, 6), [(4, 1, 2), (10, 1, 5)], [(10, 1, 5)]),
    Problem("pad", (0.01, 0.1, 0.1), 0.499, "squeeze", (3, 6, 6), [(1, 5, 5), (2, 8, 8)], [(4, 16, 16)]),
]
