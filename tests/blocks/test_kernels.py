import subprocess
import sys

HELPER = """
from transforms.blocks.kernels import kernel

@kernel
def scaled(number):
    return {} * number
"""
CALLER = """
from toy.helper import scaled
from transforms.blocks.kernels import kernel

@kernel
def answer(number):
    return scaled(number) + 1
"""


def test_a_cached_kernel_is_renewed_when_one_that_it_calls_changes(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/caller.py").write_text(CALLER)
    program = f"import sys; sys.path.append({str(tmp_path)!r}); import toy.caller as c; "
    for factor in (2, 30):
        (tmp_path / "toy/helper.py").write_text(HELPER.format(factor))
        printed = subprocess.check_output([sys.executable, "-c", program + "print(c.answer(5))"])
        assert int(printed) == 5 * factor + 1
        assert list(tmp_path.glob("toy/__pycache__/caller.answer*.nbc"))
