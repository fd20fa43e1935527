"""A worker that fails once after writing a part, once in mid-commit and once after the commit.

Its first argument is a folder for the files that say which failures have happened.
"""

import sys
from pathlib import Path

from beam_pipelines.engines import worker
from transforms.io.writing import commit, parts, publishing


def fail_once_after(module, name, marks):
    function = getattr(module, name)

    def faulty(*arguments, **keywords):
        result = function(*arguments, **keywords)
        try:
            (marks / name).touch(exist_ok=False)
        except FileExistsError:
            return result
        raise RuntimeError(f"An injected failure after {name}.")

    setattr(module, name, faulty)


FAULTS = {"_stage": parts, "_store_plan": publishing, "publish": commit}

if __name__ == "__main__":
    marks = Path(sys.argv.pop(1))
    for name, module in FAULTS.items():
        fail_once_after(module, name, marks)
    worker.main()
