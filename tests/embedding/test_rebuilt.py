"""FetchContent and pip, from a git repository that is gone when the result runs. pip needs its package index."""

import shutil
import sys
from pathlib import Path

from outside import SOURCE, OutsideTest

SCRIPT = "import pinnfleet; pinnfleet.train('pitchfork', seeds=2, steps=50, device='cpu', out='trained')"


class Rebuilt(OutsideTest):
    def setUp(self) -> None:
        super().setUp()
        self.checkout = self.scratch / "checkout"
        self.execute("git", "clone", SOURCE, self.checkout)
        self.execute("git", "-C", self.checkout, "checkout", "-B", "main")
        self.url = self.checkout.as_uri()

    def pip(self, *arguments: str | Path) -> None:
        # Builds in the usual place let ccache serve them, where it is in use.
        self.execute(
            self.scratch / "venv/bin/pip",
            *arguments,
            CMAKE_ARGS="-DPINNFLEET_CUDA=OFF",
            SKBUILD_BUILD_DIR="build",
            CCACHE_BASEDIR=str(self.scratch),
            TMPDIR=str(self.scratch),
            PYTHONPATH="",
        )

    def expect_python_trains(self) -> None:
        self.execute(self.scratch / "venv/bin/python", "-c", SCRIPT, PYTHONPATH="")
        self.expect_main_job("trained")
        package = next(self.scratch.glob("venv/lib/*/site-packages/pinnfleet"))
        self.assertTrue((package / "py.typed").exists() and (package / "_core.pyi").exists())

    def test_fetch_content(self) -> None:
        shutil.copytree(SOURCE / "examples/embedding", self.scratch / "project")
        self.execute(
            "cmake", "-S", "project/fetch", "-B", "build", f"-DPINNFLEET_URL={self.url}", "-DPINNFLEET_CUDA=OFF"
        )
        shutil.rmtree(self.checkout)
        self.execute("cmake", "--build", "build", "--target", "fleet")
        self.expect_decay(self.execute("build/fleet"))

    def test_pip_from_a_wheel(self) -> None:
        self.execute(sys.executable, "-m", "venv", "venv")
        self.pip("wheel", "--no-deps", self.checkout)
        shutil.rmtree(self.checkout)
        self.pip("install", next(self.scratch.glob("pinnfleet-*.whl")))
        self.expect_python_trains()

    def test_pip_from_a_git_url(self) -> None:
        self.execute(sys.executable, "-m", "venv", "venv")
        self.pip("install", f"git+{self.url}")
        shutil.rmtree(self.checkout)
        self.expect_python_trains()
