"""What a Flex Template's launcher runs: the command that its image was built for."""

import os

from beam_pipelines.command import load

if __name__ == "__main__":
    load(os.environ["BEAM_PIPELINES_COMMAND"]).main()
