"""Every notebook is well formed, and runs through papermill with small parameters."""

import os
import re
from pathlib import Path

import nbformat
import papermill
import pytest
import yaml
from jupyter_client import KernelManager

from notebook_runner import KERNEL_ENVIRONMENT, NotebookError, declared_parameters, execute

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("book/*.ipynb"))
TEACHING = [notebook for notebook in NOTEBOOKS if notebook.name[0].isdigit()]

SMALL = {"seeds": 1, "epochs": 1, "max_rows": 3000, "strengths": "[1, 3]"}
OTHER_DATA = {
    "kdd": {"dataset": "kdd", "sensitive": "race"},
    "loans": {
        "dataset": "examples/loans.csv",
        "sensitive": "sex",
        "privileged": "M",
        "label": "approved",
        "favourable": "yes",
        "drop": "id,score",
    },
}


def each(notebooks):
    return pytest.mark.parametrize("notebook", notebooks, ids=lambda notebook: notebook.stem)


def cells(notebook, tag=None):
    found = nbformat.read(notebook, as_version=4).cells
    return [cell for cell in found if tag is None or tag in cell.metadata.get("tags", [])]


def runs():
    for notebook in NOTEBOOKS:
        yield pytest.param(notebook, {}, id=f"{notebook.stem}-default")
        if notebook in TEACHING and declared_parameters(notebook).get("dataset") == "adult":
            for name, parameters in OTHER_DATA.items():
                yield pytest.param(notebook, parameters, id=f"{notebook.stem}-{name}")


def test_the_contents_list_every_page():
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    listed = [toc["root"], *(page["file"] for part in toc["parts"] for page in part["chapters"])]
    pages = [f"book/{page.stem}" for page in [*NOTEBOOKS, *ROOT.glob("book/*.md")]]
    assert sorted(listed) == sorted(pages)


@each(NOTEBOOKS)
def test_is_kept_without_outputs(notebook):
    assert not [c.source for c in cells(notebook) if c.get("outputs") or c.get("execution_count")]


@each([n for n in NOTEBOOKS if n in TEACHING or cells(n, "parameters")])
def test_help_notebook_reads_and_explains_every_parameter(notebook):
    assert len(cells(notebook, "parameters")) == 1
    read = papermill.inspect_notebook(notebook)
    assert list(read) == list(declared_parameters(notebook))
    assert not [name for name, parameter in read.items() if not parameter["help"]]


@each(TEACHING)
def test_ends_with_take_aways_and_solved_exercises(notebook):
    prose = "\n".join(cell.source for cell in cells(notebook) if cell.cell_type == "markdown")
    assert re.search(r"^## Take-aways$.*^## Exercises$", prose, re.MULTILINE | re.DOTALL)
    solutions = cells(notebook, "solution")
    assert any(cell.cell_type == "code" for cell in solutions)
    assert all({"hide-cell", "hide-input"} & set(cell.metadata.tags) for cell in solutions)
    # Running every cell must leave the student's own answer as it was.
    assert not any("answer =" in cell.source for cell in solutions)


@each(NOTEBOOKS)
def test_a_folded_cell_opens_with_what_it_does(notebook):
    folded = [*cells(notebook, "hide-input"), *cells(notebook, "remove-input")]
    assert all(cell.metadata.jupyter.source_hidden for cell in folded)
    assert not [cell.source[:40] for cell in folded if not cell.source.startswith("# ")]


@pytest.fixture(scope="session")
def warm_kernel():
    """One kernel for all the small runs, since importing torch takes as long as most of them.

    `make book` gives each chapter a kernel of its own.
    """
    manager = KernelManager(kernel_name="python3")
    manager.start_kernel(cwd=ROOT, env=os.environ | KERNEL_ENVIRONMENT)
    yield manager
    manager.shutdown_kernel(now=True)


@pytest.fixture
def kernel(warm_kernel):
    """The kernel, with no variable left from the last notebook."""
    client = warm_kernel.client()
    client.start_channels()
    client.wait_for_ready(timeout=300)
    assert client.execute_interactive("%reset -f")["content"]["status"] == "ok"
    client.stop_channels()
    return warm_kernel


@pytest.mark.chapters
@pytest.mark.parametrize(("notebook", "data"), list(runs()))
def test_runs_with_small_parameters(notebook, data, kernel, tmp_path):
    declared = declared_parameters(notebook)
    wanted = SMALL | {"output_dir": str(tmp_path / "tables")}
    parameters = {name: value for name, value in wanted.items() if name in declared} | data
    options = {"km": kernel, "progress_bar": False, "request_save_on_cell_execute": False}
    ran = papermill.execute_notebook(notebook, tmp_path / "run.ipynb", parameters, **options)

    code = [cell for cell in ran.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code if cell.source.strip())
    if "output_dir" in declared:
        assert list(tmp_path.glob("tables/*.csv"))


@pytest.mark.chapters
@pytest.mark.parametrize("mistake", [{"seed": 3}, {"seeds": 0}], ids=["misspelt", "impossible"])
def test_a_bad_parameter_stops_the_run_before_any_training(mistake, tmp_path):
    notebook = ROOT / "book" / "02_hidden_gaps.ipynb"
    with pytest.raises(NotebookError) as failure:
        execute(notebook, tmp_path / "run.ipynb", SMALL | mistake, cwd=ROOT)

    (name,) = mistake
    assert re.search(rf"\b{name}\b", str(failure.value).splitlines()[-1])
    ran = [cell.source for cell in cells(tmp_path / "run.ipynb") if cell.get("execution_count")]
    assert not re.search(r"\.fit\(|sweep\(", "\n".join(ran))
