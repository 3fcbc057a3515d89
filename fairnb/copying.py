"""Copy the book's chapters out of the package, to read, edit and run."""

import filecmp
import shutil
import warnings
from os import PathLike
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def shipped_path(name: str = "") -> Path:
    """Locate a chapter, ``"results"`` or ``"examples"``, in a wheel or in a checkout.

    Parameters
    ----------
    name : str
        A path as `copy_chapters` lays it out. By default, the folder of the chapters.

    Returns
    -------
    pathlib.Path
    """
    if (_PACKAGE / "_chapters").is_dir():
        return _PACKAGE / "_chapters" / name
    beside_book = Path(name).parts[:1] == ("examples",)
    return _PACKAGE.parent / ("" if beside_book else "book") / name


def copy_chapters(folder: str | PathLike[str]) -> list[Path]:
    """Copy the notebooks into a folder, with the recorded results and the example files.

    A file that is already there is never overwritten. If it differs from the book's, a warning
    names it; delete it and copy again to get the original.

    Parameters
    ----------
    folder : str or path
        Where to put them. It is created if need be.

    Returns
    -------
    list of pathlib.Path
        The files that this call wrote.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     first, second = copy_chapters(folder), copy_chapters(folder)
    >>> "02_hidden_gaps.ipynb" in [path.name for path in first], second
    (True, [])
    """
    sources = {Path(path.name): path for path in shipped_path().glob("*.ipynb")}
    if not sources:
        raise FileNotFoundError(f"This copy of fairnb has no chapters in {shipped_path()}.")
    for root in map(shipped_path, ("results", "examples")):
        sources |= {p.relative_to(root.parent): p for p in root.rglob("*") if p.is_file()}

    written, edited = [], []
    for name, source in sorted(sources.items()):
        if any(part.startswith(".") for part in name.parts):
            continue
        target = Path(folder).expanduser() / name
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            written.append(shutil.copyfile(source, target))
        elif not filecmp.cmp(source, target, shallow=False):
            edited.append(name.as_posix())
    if edited:
        message = f"Kept your version of {', '.join(edited)}. Delete a file to get the book's."
        warnings.warn(message, stacklevel=2)
    return written
