import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


class Workflow:
    """Runs the real Snakefile in a folder. `library` is a folder to put first on the jobs' import path.

    Snakemake and its jobs start from `warm_python.py`. With `cold` each is a new interpreter, as it is for a user.
    """

    def __init__(self, warm_python):
        self.warm_python = warm_python

    def start(self, folder, config, *arguments, cores=1, root=ROOT, library=None, cold=False):
        (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        options = ["--configfile=config.yaml", f"--snakefile={root / 'Snakefile'}", f"--cores={cores}"]
        return subprocess.Popen(
            [sys.executable if cold else self.warm_python, "-m", "snakemake", *options, *arguments],
            cwd=folder,
            env=os.environ | ({"PYTHONPATH": os.pathsep.join(map(str, [library, ROOT / "src"]))} if library else {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, folder, config, *arguments, fails=False, **options):
        """Return the output of a run that ends as expected."""
        process = self.start(folder, config, *arguments, **options)
        output = process.communicate()[0]
        assert (process.returncode != 0) == fails, output
        return output

    def planned(self, folder, config, **options):
        """Return the rules that a run would start."""
        return set(self.jobs(folder, config, "--dry-run", **options)) - {"all"}

    def jobs(self, folder, config, *arguments, **options):
        """Return the rule of each job of a run."""
        return re.findall(r"^(?:local)?rule (\w+):", self.run(folder, config, *arguments, **options), re.MULTILINE)

    def edited_library(self, folder, *modules):
        shutil.copytree(ROOT / "src/wherediff", folder / "wherediff", ignore=shutil.ignore_patterns("__pycache__"))
        for module in modules:
            with (folder / "wherediff" / module).open("a") as file:
                file.write("EDITED = True\n")
        return folder


@pytest.fixture(scope="session")
def workflow(warm_python):
    return Workflow(warm_python)
