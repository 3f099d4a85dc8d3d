"""The platform that a build is for, and bytecode that is valid there."""

import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from uv import find_uv_bin


@dataclass(frozen=True)
class Target:
    python: str
    machine: str
    wheels: str | None
    """uv's name for the platform, or None for this machine's."""

    @property
    def markers(self) -> dict[str, str]:
        """Where the target's environment markers differ from this machine's."""
        if self.wheels is None:
            return {}
        return {
            "python_version": self.python,
            "python_full_version": f"{self.python}.0",
            "os_name": "posix",
            "sys_platform": "linux",
            "platform_system": "Linux",
            "platform_machine": self.machine,
        }

    @cached_property
    def compiler(self) -> str | None:
        """A CPython of the target's minor version. Bytecode is the same on every processor, but not across versions."""
        if self.python == HOST.python:
            return sys.executable
        # pyenv's shims fail for a version that is installed but not selected, so look behind them.
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        candidates = [
            shutil.which(f"python{self.python}"),
            *map(str, pyenv.glob(f"versions/{self.python}.*/bin/python")),
            _output(find_uv_bin(), "python", "find", "--no-project", "--managed-python", self.python),
        ]
        tag = f"cpython-{self.python.replace('.', '')} final"
        probe = "import sys; print(sys.implementation.cache_tag, sys.version_info.releaselevel)"
        return next((path for path in candidates if path and _output(path, "-I", "-c", probe) == tag), None)

    def compile(self, folder: Path, deployed_at: str) -> None:
        """Lambda's file system is read-only, so without this every cold start compiles every module again."""
        if self.compiler is None:
            return
        # Zipping resets modification times, which would void the default kind of bytecode.
        options = ["-qq", "-j0", "--invalidation-mode", "unchecked-hash", "-d", deployed_at]
        # Libraries ship templates and Python 2 files that do not compile and are never imported: no reason to fail.
        subprocess.run([self.compiler, "-I", "-W", "ignore", "-m", "compileall", *options, folder], check=False)


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


# The Python 3.13 runtime is Amazon Linux 2023, which has glibc 2.34.
LAMBDA = Target("3.13", "aarch64", "aarch64-manylinux_2_34")
HOST = Target(f"{sys.version_info.major}.{sys.version_info.minor}", platform.machine(), None)
