import sys

from beam_pipelines.launch import process
from beam_pipelines.show.command import run

process.prepare()
process.leave(run(sys.argv[1:]))
