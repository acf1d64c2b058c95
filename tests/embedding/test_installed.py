"""The installed prefix and the CPack archive, moved elsewhere, with the examples built against them."""

import re
import shutil
from pathlib import Path

from outside import BUILD, MAIN_JOB, MPIEXEC, SOURCE, OutsideTest


class Installed(OutsideTest):
    def install(self) -> Path:
        self.execute("cmake", "--install", BUILD, "--prefix", "first")
        return (self.scratch / "first").rename(self.scratch / "prefix")

    def expect_self_contained(self, prefix: Path) -> None:
        """Nothing that a loader or a build system reads names the checkout, so the checkout may go."""
        binaries = [prefix / "bin/pinnfleet", *prefix.glob("lib*/*.so")]
        texts = [self.execute("readelf", "--dynamic", binary) for binary in binaries]
        texts += [file.read_text() for pattern in ("*.cmake", "*.pc") for file in prefix.rglob(pattern)]
        for text in texts:
            self.assertNotIn(str(SOURCE), text)
            self.assertNotIn(str(BUILD), text)
        self.assertRegex(texts[0], r"runpath: \[\$ORIGIN/\.\./lib")
        library = next(prefix.glob("lib*/libpinnfleet.so"))
        self.assertIn("runpath: [$ORIGIN", self.execute("readelf", "--dynamic", library))
        for module in BUILD.glob("libpinnfleet-*.so"):
            self.assertTrue(library.with_name(module.name).exists(), module)

        self.execute(prefix / "bin/pinnfleet", *MAIN_JOB, "--out=alone")
        self.expect_main_job("alone")
        if MPIEXEC:
            self.execute(MPIEXEC, "-n", "2", prefix / "bin/pinnfleet", *MAIN_JOB, "--out=ranks")
            self.expect_main_job("ranks")

    def test_the_prefix_runs_the_main_job(self) -> None:
        self.expect_self_contained(self.install())

    def test_the_archive_runs_the_main_job(self) -> None:
        self.execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "packed")
        shutil.unpack_archive(next(self.scratch.glob("packed/*.tar.gz")), self.scratch / "unpacked")
        self.expect_self_contained(next(self.scratch.glob("unpacked/*")))

    def test_the_examples_build_with_find_package(self) -> None:
        prefix = self.install()
        examples = prefix / "share/pinnfleet/examples/embedding"
        self.execute("cmake", "-S", examples, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.execute("cmake", "--build", "build")
        programs = ["fleet", "job", "fleet_in_c"]
        if (BUILD / "libpinnfleet-cuda.so").exists() and Path("/dev/nvidiactl").exists():
            programs.append("stream")
        for program in programs:
            self.expect_decay(self.execute(f"build/{program}"))
        if MPIEXEC:
            self.expect_decay(self.execute(MPIEXEC, "-n", "2", "build/ranks"))

    def test_only_the_interface_is_exported(self) -> None:
        symbols = self.execute("nm", "-DC", "--defined-only", "--just-symbols", BUILD / "libpinnfleet.so").splitlines()
        header = (SOURCE / "engine/include/pinnfleet/pinnfleet.h").read_text()
        functions = set(re.findall(r"\b(pinnfleet_\w+)\(", header))
        classes = "Model|Table|Network|Fleet|Job|Results"
        public = rf"pinnfleet::v1::(version\(|({classes})::(?!State::))|(typeinfo|vtable).* pinnfleet::v1::\w+Error$"
        self.assertEqual({symbol for symbol in symbols if not re.match(public, symbol)}, functions)
