"""Runs a command as its own process, and strikes when it reaches a phase.

    python -m tests.faults.saboteur PHASE FAULT COMMAND FLAGS...

Phases are told by the files that the job touches, so the product needs no hooks.
"""

import os
import re
import resource
import signal
import sys
import time

from beam_pipelines.command import load

PHASES = {
    "reading": r"open \S*/input\.tsv r",
    "spilling": r"open \S*-scratch-\w+/\w{32} w",
    "shuffling": r"open \S*-scratch-\w+/\w{32} (r|None)",  # `os.open` reports no mode.
    "writing": r"open \S*\.staged w",
    "planning": r"open \S*/manifest-\w+ w",
    "committing": r"os\.rename \S* \S*/part-00001-\w+\.parquet$",
    "tidying": r"os\.remove \S*\.claim",
}


def interrupt():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.5)  # Lets the main thread act on it while this phase lasts.


def pause():
    print("paused", flush=True)
    sys.stdin.readline()


FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "interrupt": interrupt,
    # From now on the system itself refuses to write more than a few bytes to any file.
    "full": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16)),
    "pause": pause,
}


def main():
    phase, fault, command, *flags = sys.argv[1:]
    faults, claimed = [FAULTS[fault]], []

    def watch(event, arguments):
        if event in ("open", "os.rename", "os.remove") and faults:
            action = " ".join(map(str, (event, *arguments[:2])))
            if re.match(r"open \S*\.claim x", action):
                claimed.append(action)
            elif claimed and re.match(PHASES[phase], action):
                faults.pop()()

    # A shell starts background jobs, perhaps these tests, with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.addaudithook(watch)
    sys.argv[1:] = flags
    load(command).main()


if __name__ == "__main__":
    main()
