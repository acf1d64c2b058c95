"""What the tests that use the build from outside share. CTest sets the environment."""

import math
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["PINNFLEET_BUILD"])
PROGRAM = BUILD / "pinnfleet"
MPIEXEC = os.environ.get("MPIEXEC", "")
MAIN_JOB = ["train", "pitchfork", "--seeds=2", "--steps=50", "--device=cpu"]

# The ranks may run as root and on one core, and they talk through shared memory alone.
os.environ |= {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,openib,ofi,uct",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def result_files(folder: Path) -> dict[str, bytes]:
    """What must not depend on how a job was carried out."""
    names = ["config.toml", "runs.csv", "history.csv", "state.safetensors"]
    return {name: (folder / name).read_bytes() for name in names}


class OutsideTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def execute(self, *command: str | Path, code: int = 0, **environment: str) -> str:
        """Runs a command in the scratch folder, and gives both of its streams."""
        done = subprocess.run(
            command, cwd=self.scratch, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        output = done.stdout.decode()
        self.assertEqual(done.returncode, code, f"{command}\n{output[-8000:]}")
        return output

    def expect_decay(self, output: str) -> None:
        """Every example solves x' = -2x from 1."""
        found = re.search(r"x\(1\) = (\S+)", output)
        assert found, output
        self.assertAlmostEqual(float(found[1]), math.exp(-2), delta=0.01)

    def expect_main_job(self, folder: str) -> None:
        self.execute(PROGRAM, *MAIN_JOB, "--out=expected", "--resume")
        self.assertEqual(result_files(self.scratch / folder), result_files(self.scratch / "expected"))
