"""The examples and the manual's code, each held to what it is there to show."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import matplotlib
import pytest
import stiffstep

ROOT = Path(__file__).parents[2]
matplotlib.use("agg")


def printed_numbers(name, capsys):
    runpy.run_path(str(ROOT / "python" / "examples" / name))
    lines = capsys.readouterr().out.splitlines()
    return [[float(number) for number in re.findall(r"\d+\.?\d*", line)] for line in lines]


def test_the_new_integrator_damps_as_theory_says(capsys):
    measured, _ = printed_numbers("new_integrator.py", capsys)[-1]
    assert measured == pytest.approx(0.45 / 0.55, abs=1e-3)
    assert len(list(Path("out/new-integrator").glob("*/report.html"))) == 3


def test_a_few_modes_follow_the_full_model(capsys):
    frequencies, *errors = printed_numbers("model_reduction.py", capsys)
    # Euler and Bernoulli have 3.516 √(EI / ρA) / 2πL².
    assert frequencies[1] == pytest.approx(40.77, rel=0.01)
    assert errors[0][1] > errors[1][1] > errors[2][1] and errors[2][1] < 0.5


def test_the_controller_holds_the_tip_level(capsys):
    [free], [controlled], [force] = printed_numbers("control_loop.py", capsys)
    assert free > 100 and controlled < 2
    # The prop of a cantilever bears 3/8 of its weight.
    assert force == pytest.approx(3 / 8 * 40 * 9.81, rel=0.05)


@pytest.mark.filterwarnings("error::stiffstep.StiffstepWarning")
def test_the_code_of_the_manual_runs():
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), re.DOTALL
    )
    assert len(blocks) > 5
    names = {}
    for block in blocks:
        exec(block, names)
    assert doctest.testmod(stiffstep).failed == 0


def test_every_public_name_has_a_docstring():
    for name in stiffstep.__all__:
        own = getattr(stiffstep, name)
        members = [value for key, value in vars(own).items() if not key.startswith("_")]
        for item in [
            own,
            *(item for item in members if inspect.isfunction(item) or isinstance(item, property)),
        ]:
            assert item.__doc__, (name, item)
