"""The examples on the pages about embedding. Shell and Python blocks run here; the others quote files that other tests
build and run."""

import importlib.util
import os
import re
import shutil
import sys
import unittest

from outside import BUILD, MPIEXEC, SOURCE, OutsideTest


def blocks(page: str, languages: str) -> list[str]:
    found = re.findall(rf"^```(?:{languages})\n(.*?)^```$", (SOURCE / "docs" / page).read_text(), re.M | re.S)
    assert found, f"{page} has no block of {languages}"
    return found


def unindented(text: str) -> str:
    return "\n".join(line.strip() for line in text.splitlines())


class Docs(OutsideTest):
    def run_shell_blocks(self, page: str) -> str:
        self.execute("cmake", "--install", BUILD, "--prefix", "prefix")
        shutil.copytree(SOURCE / "examples", self.scratch / "examples")
        prefix = self.scratch / "prefix"
        script = "\n".join(blocks(page, "sh"))
        return self.execute("bash", "-euc", script, PREFIX=str(prefix), PATH=f"{prefix}/bin:{os.environ['PATH']}")

    def test_quoted_code_is_that_of_the_examples(self) -> None:
        files = [file for name in ("embedding", "cluster") for file in (SOURCE / "examples" / name).rglob("*")]
        examples = "\n".join(unindented(file.read_text()) for file in files if file.is_file())
        for block in blocks("embedding.md", "cpp|c|fortran|cmake") + blocks("clusters.md", "cpp|bash"):
            self.assertTrue(unindented(block) in examples, block)

    def test_the_c_and_fortran_examples_build_with_pkg_config(self) -> None:
        lines = [line for line in self.run_shell_blocks("embedding.md").splitlines() if line.startswith("x(1)")]
        self.assertEqual(len(lines), 2)
        for line in lines:
            self.expect_decay(line)

    @unittest.skipUnless(MPIEXEC, "built without MPI")
    def test_the_commands_for_clusters(self) -> None:
        self.assertEqual(self.run_shell_blocks("clusters.md").count("of 12 runs succeeded"), 2)

    def test_the_python_examples(self) -> None:
        plain = [block for block in blocks("python.md", "python") if "import torch" not in block]
        self.execute(sys.executable, "-W", "error::UserWarning", "-c", "\n".join(plain))

    @unittest.skipUnless(all(map(importlib.util.find_spec, ["torch", "safetensors"])), "needs PyTorch and safetensors")
    def test_the_network_in_pytorch_gives_the_same_states(self) -> None:
        first, *rest = blocks("python.md", "python")
        (in_torch,) = [block for block in rest if "import torch" in block]
        check = "np.testing.assert_allclose(x.detach(), results.network(run)(t[:, 0].numpy()), atol=1e-5)"
        self.execute(sys.executable, "-c", "\n".join([first, in_torch, check]))
