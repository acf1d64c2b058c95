"""The command line under a real MPI, and the sbatch script under the signals that Slurm sends."""

import json
import os
import signal
import subprocess
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from outside import BUILD, MPIEXEC, PROGRAM, SOURCE, OutsideTest, result_files

STUDY = SOURCE / "examples/cluster/study.toml"
# Seconds of work in all, so that it can be caught under way.
LONG = ["--steps=25000", "--layers=1x4", "--points=256", "--device=cpu", "--checkpoint-seconds=0.05"]


class Cluster(OutsideTest):
    def start(self, *command: str | Path, **environment: str) -> "subprocess.Popen[bytes]":
        with (self.scratch / "log").open("w") as log:
            process = subprocess.Popen(command, cwd=self.scratch, env=os.environ | environment, stdout=log, stderr=log)
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        return process

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, (self.scratch / "log").read_text())
            time.sleep(0.005)

    def expect_as_one_process(self, folder: str, *options: str) -> None:
        self.execute(PROGRAM, "study", STUDY, *options, "--out=one", "--resume")
        self.assertEqual(result_files(self.scratch / folder), result_files(self.scratch / "one"))

    @unittest.skipUnless(MPIEXEC, "built without MPI")
    def test_two_ranks_two_shards_and_one_process_give_the_same_bits(self) -> None:
        output = self.execute(MPIEXEC, "-n", "2", PROGRAM, "study", STUDY, "--json")
        (folder,) = self.scratch.glob("runs/*")
        self.assertEqual([json.loads(line)["runs"] for line in output.splitlines() if line.startswith("{")], [12])
        self.assertTrue((folder / "report.html").exists())
        self.expect_as_one_process(str(folder))

        for shard in "01":
            self.execute(PROGRAM, "study", STUDY, f"--shard={shard}/2", f"--out=shard-{shard}")
        self.assertIn("missing: 1/2", self.execute(PROGRAM, "merge", "shard-0", "--out=merged", code=2))
        self.execute(PROGRAM, "merge", "shard-0", "shard-1", "--out=merged")
        self.expect_as_one_process("merged")

    @unittest.skipUnless(MPIEXEC, "built without MPI")
    def test_a_killed_rank_keeps_its_checkpoint_and_three_ranks_resume(self) -> None:
        command = [str(PROGRAM), "study", str(STUDY), *LONG, "--out=job", "--resume"]
        launcher = self.start(
            MPIEXEC, "-n", "2", "sh", "-c", 'echo $$ >"rank-$OMPI_COMM_WORLD_RANK"; exec "$@"', "", *command
        )
        saved = self.scratch / "job/checkpoint-ranks/step-0-rank-1/checkpoint.bin"
        self.wait_until(saved.exists)
        first = saved.read_bytes()
        self.wait_until(lambda: saved.read_bytes() != first)
        os.kill(int((self.scratch / "rank-1").read_text()), signal.SIGKILL)
        self.assertNotEqual(launcher.wait(), 0)

        resumed = self.start(MPIEXEC, "-n", "3", *command)
        self.wait_until(lambda: any(self.scratch.glob("job/checkpoint-ranks/*-rank-2")))
        steps_kept = int(next(self.scratch.glob("job/checkpoint-ranks/*-rank-2")).name.split("-")[1])
        self.assertGreater(steps_kept, 0)
        self.assertEqual(resumed.wait(), 0)
        self.expect_as_one_process("job", *LONG)

    @unittest.skipUnless(MPIEXEC, "built without MPI")
    def test_ranks_divide_the_cores_that_they_share(self) -> None:
        cores = sorted(os.sched_getaffinity(0))[:2]
        masked = ["taskset", "-c", ",".join(map(str, cores)), str(PROGRAM), "train", "pitchfork", "--steps=1"]
        self.assertEqual(self.execute(MPIEXEC, "-n", "2", *masked).count(", 1 thread\n"), 2)
        self.assertEqual(self.execute(MPIEXEC, "-n", "2", *masked, "--no-mpi").count(f", {len(cores)} thread"), 2)

    @unittest.skipUnless(MPIEXEC, "built without MPI")
    def test_other_jobs_refuse_several_ranks(self) -> None:
        self.assertIn("as one process", self.execute(MPIEXEC, "-n", "2", PROGRAM, "solve", "pitchfork", code=2))

    def test_a_job_without_a_launcher_loads_no_mpi(self) -> None:
        loaded = self.execute(PROGRAM, "train", "pitchfork", "--steps=1", LD_DEBUG="files")
        self.assertIn("file=libc.so", loaded)
        self.assertNotRegex(loaded, r"file=\S*mpi")

    def test_the_array_script_saves_on_signals_and_requeues_only_for_lack_of_time(self) -> None:
        scontrol = self.scratch / "scontrol"
        scontrol.write_text('#!/bin/sh\necho "$@" >>requeued\n')
        scontrol.chmod(0o755)
        script = ["bash", str(SOURCE / "examples/cluster/array.sbatch"), str(STUDY), "shards", *LONG, "--threads=1"]
        slurm = {
            "SLURM_ARRAY_TASK_ID": "0",
            "SLURM_ARRAY_TASK_COUNT": "1",
            "SLURM_JOB_ID": "7",
            "PATH": f"{self.scratch}:{BUILD}:{os.environ['PATH']}",
        }
        for sent in (signal.SIGTERM, signal.SIGUSR1):
            task = self.start(*script, **slurm)
            self.wait_until(lambda: "training" in (self.scratch / "log").read_text())
            task.send_signal(sent)
            self.assertEqual(task.wait(), 75)
            self.assertTrue((self.scratch / "shards/shard-0/checkpoint.bin").exists())
        self.assertEqual(self.start(*script, **slurm).wait(), 0)
        self.assertEqual((self.scratch / "requeued").read_text(), "requeue 7\n")
        self.expect_as_one_process("shards/shard-0", *LONG)
