"""Install the package as a user would, in a clean environment outside the checkout, and use it."""

import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]
TRAIN = """
import json, sys
import fairnb
from fairnb.methods import STFS

train, _, test = fairnb.load_dataset("adult", sensitive="sex").split(seed=0)
model = fairnb.FairClassifier(STFS(strength=10), epochs=3, random_state=0)
model.fit(train.X, train.y, sensitive_features=train.s)
fairnb.copy_chapters("chapters")
print(json.dumps({"file": fairnb.__file__, "accuracy": model.score(test.X, test.y)}))
"""
IMPORT_ALL = """
import importlib, pkgutil, fairnb
for module in pkgutil.walk_packages(fairnb.__path__, "fairnb."):
    if not module.name.startswith("fairnb.chapter"):  # that needs the chapters extra
        importlib.import_module(module.name)
"""


def run(*command, cwd):
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "FAIRNB_DATA")}
    process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def from_wheel(folder):
    # `build` makes the wheel from the source distribution, which tests that too.
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", cwd=ROOT)
    (wheel,) = folder.glob("dist/*.whl")
    return wheel.as_uri()


def from_git(folder):
    return f"git+file://localhost{ROOT.as_posix()}"  # older pips want a host


@pytest.mark.parametrize("source", [from_wheel, from_git], ids=["wheel", "git"])
def test_trains_and_audits(source, tmp_path):
    url = source(tmp_path)
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    python = tmp_path / "env" / "bin" / "python"
    pip = [python, "-m", "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt"]
    if version("torch").endswith("+cpu"):
        run("make", "cpu-torch", f"VENV={tmp_path / 'env'}", cwd=ROOT)

    run(*pip, f"fairnb @ {url}", cwd=tmp_path)
    run(python, "-c", IMPORT_ALL, cwd=tmp_path)
    report = json.loads(run(python, "-c", TRAIN, cwd=tmp_path))
    assert Path(report["file"]).is_relative_to(tmp_path / "env")
    assert report["accuracy"] > 0.79  # refusing everyone scores 0.75

    chapters = tmp_path / "chapters"
    shipped = [*ROOT.glob("book/*.ipynb"), *ROOT.glob("book/results/*/run.json")]
    missing = [
        path for path in shipped if not (chapters / path.relative_to(ROOT / "book")).exists()
    ]
    assert missing == []
    assert (chapters / "examples" / "loans.csv").exists()

    run(*pip, f"fairnb[chapters] @ {url}", cwd=tmp_path)
    audit = ["12_audit.ipynb", "audit.ipynb", "-p", "max_rows", "5000", "-p", "output_dir", "out"]
    run(python, "-m", "papermill", *audit, cwd=chapters)
    assert json.loads((chapters / "out" / "summary.json").read_text(encoding="utf-8"))
    assert "<html" in (chapters / "out" / "report.html").read_text(encoding="utf-8")
