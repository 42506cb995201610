import pytest
import stiffstep
from stiffstep._methods import OF_PROCESS


@pytest.fixture(autouse=True)
def own_folder_and_methods(tmp_path, monkeypatch):
    """Each test starts in an empty folder, and leaves no method registered."""
    monkeypatch.chdir(tmp_path)
    yield
    for name in {*OF_PROCESS.integrators, *OF_PROCESS.linear_solvers}:
        stiffstep.unregister(name)
