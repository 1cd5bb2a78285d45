"""The package's build hook: compiles the native kernels, or leaves them out if it cannot."""

import runpy
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        kernels = runpy.run_path(str(root / "tts_service/kernels/build.py"))
        try:
            libraries = kernels["build"]()
        except kernels["BuildError"] as error:
            self.app.display_warning(f"{error} Onset will use --runtime onnx.")
            return
        if version == "editable":
            return
        build_data["force_include"] |= {
            str(path): str(path.relative_to(root)) for path in libraries
        }
        # The libraries do not link to Python, so one wheel serves every version of it.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
