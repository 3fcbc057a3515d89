"""Finding a benchmark's file: in FAIRNB_DATA, then in the user's cache, then at its source."""

import os
import warnings
import zipfile
import zlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Source:
    """An official file, and the name of a prepared copy that may stand in for it."""

    filename: str
    copy: str
    url: str
    sha256: str | None = None
    terms: str | None = None
    openml_id: int | None = None

    def locate(self) -> Path:
        """Return the path of the file or its copy, downloading only if there is neither."""
        own = os.environ.get("FAIRNB_DATA")
        for name in (self.filename, self.copy) if own else ():
            if (path := Path(own or "").expanduser() / name).is_file():
                return path
        with warnings.catch_warnings(action="ignore"):  # in Jupyter it asks for ipywidgets
            import pooch
        cache = Path(pooch.os_cache("fairnb"))
        try:
            # pooch serves the cache, and gives a download its name only once it has passed.
            return Path(
                pooch.retrieve(self.url, self.sha256, self.filename, cache, downloader=self._fetch)
            )
        except (OSError, ValueError, EOFError, HTTPException, zipfile.BadZipFile, zlib.error) as e:
            raise FileNotFoundError(
                f"{self.filename} could not be downloaded. Get it from {self.url} and put it in "
                f"{cache}, or in the folder that FAIRNB_DATA names ({own or 'now unset'}). "
                f"The cause: {e}"
            ) from None

    def _fetch(self, url: str, output: str, _: object) -> None:
        if self.terms and os.environ.get("FAIRNB_ACCEPT_TERMS") != "1":
            raise RuntimeError(f"{self.terms} To accept and download, set FAIRNB_ACCEPT_TERMS=1.")
        if self.openml_id:
            from sklearn.datasets import fetch_openml

            urlopen(url, timeout=TIMEOUT_SECONDS).close()  # fetch_openml would wait for ever
            frame = fetch_openml(data_id=self.openml_id, as_frame=True, cache=False).frame
            frame.to_csv(output, index=False)
        else:
            from pooch import HTTPDownloader

            HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, output, None)
        if self.filename.endswith(".zip"):
            with zipfile.ZipFile(output) as archive:
                if archive.testzip():
                    raise zipfile.BadZipFile("the archive is damaged.")
