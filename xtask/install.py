"""Installs the named dependency groups and extras of pyproject.toml, and makes the source tree importable."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import tomli

settings = tomli.loads(Path("pyproject.toml").read_text("utf-8"))
groups = settings["project"]["optional-dependencies"] | settings["dependency-groups"]
wanted = settings["project"]["dependencies"] + [package for name in sys.argv[1:] for package in groups[name]]
subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *wanted], check=True)

source = Path(settings["tool"]["maturin"]["python-source"]).resolve()
Path(sysconfig.get_path("purelib"), "mv_index.pth").write_text(f"{source}\n", "utf-8")
