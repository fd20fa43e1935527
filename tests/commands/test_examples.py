import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
EXPECTED = {
    "patterns.py": ["All assertions held."],
    "mean_per_key.py": ["positive: 7.85 words", "negative: 7.65 words"],
    "bought_together.sh": ["parmesan 3 0.1500 0.6000 4.0000"],
    "matrix_into_scipy.py": ["king is like queen"],
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.[ps][yh]")))
def test_example(name, tmp_path):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    command = ["sh" if name.endswith(".sh") else sys.executable, EXAMPLES / name]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for line in EXPECTED[name]:
        assert line in " ".join(done.stdout.split())
