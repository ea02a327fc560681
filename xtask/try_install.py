"""Installs a wheel, an sdist or a repository's last commit in a fresh environment, and runs the README's example."""

import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

# What the example leaves to its reader.
DATA = """
import numpy

documents = [numpy.random.default_rng(n).standard_normal((n, 128)) for n in (40, 75, 60)]
ids, query = ["a", "b", "c"], documents[1][:8]
"""

source = Path(sys.argv[1]).resolve()
requirement = f"git+{source.as_uri()}" if source.is_dir() else str(source)
example = re.findall(r"```python\n(.*?)```", Path("README.md").read_text("utf-8"), re.DOTALL)[0]

with tempfile.TemporaryDirectory() as folder:
    environment = Path(folder, "venv")
    venv.create(environment, with_pip=True)
    # Isolated, so that PYTHONPATH cannot stand in for a file that the package lacks.
    python = [str(environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")), "-I"]
    # pip's cache could hold what it built from an earlier file of the same name.
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-cache-dir", requirement]
    subprocess.run([*python, *install], cwd=folder, check=True)
    subprocess.run([*python, "-c", DATA + example], cwd=folder, check=True)
