"""Run a notebook through papermill, in a process and a single-threaded kernel of its own.

Dask workers are sent this one file, so it imports nothing else from the checkout.
"""

import ast
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
import nbformat
import yaml

# Runs go side by side, one per core; threads inside them would only compete.
KERNEL_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "TQDM_DISABLE": "1",
}
# On a busy machine the clock overstates what a run costs.
REPORT_CPU_TIME = """import pathlib, time
pathlib.Path("cpu_seconds").write_text(str(time.process_time()))"""
RECORDED_PACKAGES = ("fairnb", "torch", "numpy", "pandas", "scipy", "scikit-learn", "papermill")


class NotebookError(RuntimeError):
    """A notebook did not run to its end."""


def declared_parameters(notebook: Path) -> dict[str, Any]:
    """Return the defaults in a notebook's parameters cell; one that is no literal stays text."""
    defaults = {}
    for cell in nbformat.read(notebook, as_version=4).cells:
        if "parameters" not in cell.metadata.get("tags", []):
            continue
        for statement in ast.parse(cell.source).body:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    try:
                        defaults[name] = ast.literal_eval(value)
                    except ValueError:
                        defaults[name] = ast.unparse(value)
    return defaults


def execute(
    notebook: Path, output: Path, parameters: dict[str, Any] | None = None, *, cwd: Path
) -> None:
    """Execute `notebook` in the folder `cwd` and write it, with its outputs, to `output`."""
    command = [sys.executable, "-m", "papermill", notebook.resolve(), output.resolve()]
    command += ["--kernel", "python3", "--no-progress-bar", "--no-request-save-on-cell-execute"]
    command += ["--start-timeout", "300"]
    if parameters:
        command += ["--parameters_yaml", yaml.safe_dump(parameters)]
    process = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | KERNEL_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if process.returncode:
        # Keep the cell's traceback, without papermill's own above it or the colour codes.
        report = process.stderr.rpartition("PapermillExecutionError:")[2]
        raise NotebookError(re.sub(r"\x1b\[[0-9;]*m", "", report).strip())


@dataclass(frozen=True)
class Outcome:
    """What a run sends back: its tables and where it ran, or why it failed."""

    name: str
    tables: dict[str, bytes] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    error: str | None = None


def collect_tables(name: str, notebook_json: bytes, parameters: dict[str, Any]) -> Outcome:
    """Run a notebook in a scratch folder and return the CSV files that it wrote.

    The notebook comes in and the tables go out by value, so workers need no shared disk.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        notebook = folder / "chapter.ipynb"
        timed = nbformat.reads(notebook_json.decode(), as_version=4)
        timed.cells.append(nbformat.v4.new_code_cell(REPORT_CPU_TIME))
        nbformat.write(timed, notebook)
        start = time.perf_counter()
        try:
            execute(notebook, folder / "run.ipynb", parameters | {"output_dir": "out"}, cwd=folder)
        except NotebookError as error:
            return Outcome(name, error=str(error))
        times = {"seconds": round(time.perf_counter() - start, 1)}
        times["cpu_seconds"] = round(float((folder / "cpu_seconds").read_text()), 1)
        tables = {path.name: path.read_bytes() for path in sorted(folder.glob("out/*.csv"))}
    if not tables:
        return Outcome(name, error="The chapter wrote no CSV file to its output_dir.")
    versions = {package: metadata.version(package) for package in RECORDED_PACKAGES}
    versions["python"] = platform.python_version()
    return Outcome(name, tables, {"versions": versions, "hardware": hardware(), **times})


def hardware() -> dict[str, Any]:
    """Describe this machine without naming it."""
    cpuinfo = Path("/proc/cpuinfo")  # platform.processor() says next to nothing on Linux
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    gpus = sorted(Path("/proc/driver/nvidia/gpus").glob("*/information"))
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": model[1] if model else platform.processor(),
        "cores": joblib.cpu_count(),
        "threads_per_run": int(KERNEL_ENVIRONMENT["OMP_NUM_THREADS"]),
        "gpus": [name for gpu in gpus for name in re.findall(r"Model:\s*(.*)", gpu.read_text())],
    }
