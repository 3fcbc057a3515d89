import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook


@pytest.fixture
def write_notebook():
    """Return a function that writes a title, a parameters cell and code cells to a path."""

    def write(path, parameters, *code, title="# A page"):
        cells = [new_code_cell(parameters, metadata={"tags": ["parameters"]})]
        cells = [new_markdown_cell(title), *cells, *map(new_code_cell, code)]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)

    return write
