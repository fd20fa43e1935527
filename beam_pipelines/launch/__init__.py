"""Running a job: the process, Beam's options, the local runner, progress and failures."""
