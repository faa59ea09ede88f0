"""What only a process without the simulator can show."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def run_python(*arguments):
    hidden = {"NUMBA_ENABLE_CUDASIM": "0", "CUDA_VISIBLE_DEVICES": ""}
    # benchmarks.gpu runs these tests from a clone, with fuzzyseg not installed.
    env = os.environ | hidden | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_every_kernel_compiles_to_ptx():
    status, output = run_python(str(Path(__file__).with_name("compile_to_ptx.py")))
    assert status == 0, output


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ("", "needs an NVIDIA card and its driver"),
        ("import sys; sys.modules['numba_cuda'] = None", 'pip install ".[cuda]"'),
    ],
)
def test_the_message_says_what_is_missing(setup, cause):
    call = "import fuzzyseg; fuzzyseg.segment([[1, 2]], 2, device='cuda')"
    status, output = run_python("-c", f"{setup}\n{call}")
    assert status != 0
    assert cause in output.splitlines()[-1]
    assert "InputError" in output.splitlines()[-1]
