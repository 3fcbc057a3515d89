import pytest

from fairnb import copying
from fairnb.copying import copy_chapters

COPIED = ["01_a.ipynb", "examples/loans.csv", "results/run/table.csv"]
LAYOUTS = {
    "checkout": ["book/01_a.ipynb", "examples/loans.csv", "book/results/run/table.csv"],
    "wheel": [f"fairnb/_chapters/{name}" for name in COPIED],
}


@pytest.fixture(params=LAYOUTS)
def package(request, tmp_path, monkeypatch):
    for name in [*LAYOUTS[request.param], "book/glossary.md", "book/results/.unfinished/t.csv"]:
        path = tmp_path / "installed" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(path.name)
    monkeypatch.setattr(copying, "_PACKAGE", tmp_path / "installed" / "fairnb")


def test_copies_the_notebooks_and_what_they_read(package, tmp_path):
    folder = tmp_path / "my" / "chapters"
    assert copy_chapters(str(folder)) == [folder / name for name in COPIED]
    assert (folder / "results/run/table.csv").read_text() == "table.csv"


def test_keeps_an_edited_file_and_restores_a_deleted_one(package, tmp_path):
    folder = tmp_path / "chapters"
    copy_chapters(folder)
    (folder / "01_a.ipynb").write_text("my notes")
    (folder / "examples/loans.csv").unlink()

    with pytest.warns(UserWarning, match=r"Kept your version of 01_a\.ipynb\. "):
        assert copy_chapters(folder) == [folder / "examples/loans.csv"]
    assert (folder / "01_a.ipynb").read_text() == "my notes"


def test_says_so_when_there_are_no_chapters(tmp_path, monkeypatch):
    monkeypatch.setattr(copying, "_PACKAGE", tmp_path / "fairnb")
    with pytest.raises(FileNotFoundError, match="no chapters"):
        copy_chapters(tmp_path / "chapters")
