"""GloVe's `vocab_count` and `cooccur`, from the folder that is given as the variant."""

import subprocess

from benchmarks.peers.task import MEMORY_GIB, Task


def main(task: Task) -> None:
    def run(program: str, output: str, options: dict) -> None:
        flags = [s for name, value in options.items() for s in (f"-{name}", str(value))]
        command = [f"{task.variant}/{program}", *flags, "-verbose", "0"]
        with open(task.input, "rb") as text, open(output, "wb") as result:
            subprocess.run(command, stdin=text, stdout=result, check=True)

    vocabulary = f"{task.output}/vocab.txt"
    run("vocab_count", vocabulary, {"min-count": task.min_count})
    settings = {
        "vocab-file": vocabulary,
        "window-size": task.window,
        "distance-weighting": int(task.weighting == "harmonic"),
        "memory": min(4, MEMORY_GIB),
    }
    run("cooccur", f"{task.output}/part-0.bin", settings)


if __name__ == "__main__":
    main(Task.from_arguments())
