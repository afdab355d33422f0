"""Finds, downloads and checks a stage's named inputs."""

import hashlib
import os
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

from araflow.errors import InputError
from araflow.plan.prereg import Source
from araflow.project.paths import Project
from araflow.util.locks import locked

DATA_FOLDER_VARIABLE = "ARAFLOW_DATA"
DOWNLOAD_RETRIES = 2
UNFINISHED_DOWNLOADS = "tmp" + "[a-z0-9_]" * 8  # pooch's names for them; an interrupted command leaves one


def obtain(project: Project, name: str, source: Source) -> Path:
    if source.url and source.sha256:
        return _pinned_file(project, name, source.url, source.sha256.lower())
    if path := _local_path(project, source):
        return path
    where = f" in an installed package '{source.package}'" if source.package else ""
    raise InputError(f"data.{name}: there is no {source.path or 'such folder'}{where}")


def _local_path(project: Project, source: Source) -> Path | None:
    base = project.root
    if source.package:
        top, *rest = source.package.split(".")
        spec = find_spec(top)
        if not (spec and spec.submodule_search_locations):
            return None
        base = Path(next(iter(spec.submodule_search_locations)), *rest)
    path = base / Path(source.path or ".").expanduser()
    return path if path.exists() else None


def _pinned_file(project: Project, name: str, url: str, sha256: str) -> Path:
    file_name = Path(unquote(urlsplit(url).path)).name or name
    if (folder := os.environ.get(DATA_FOLDER_VARIABLE)) and (
        copy := Path(folder, file_name).absolute()
    ).is_file():
        with copy.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        if found != sha256:
            raise InputError(f"data.{name}: {copy} has the SHA-256 {found}, but the plan pins {sha256}")
        return copy

    import pooch  # brings in requests, which is slow to import

    downloads = project.scratch("downloads", sha256[:16])
    store = pooch.create(
        downloads,
        base_url="",
        registry={file_name: f"sha256:{sha256}"},
        urls={file_name: url},
        retry_if_failed=DOWNLOAD_RETRIES,
    )
    try:
        with locked(downloads.with_suffix(".lock")):
            for part in set(downloads.glob(UNFINISHED_DOWNLOADS)) - {downloads / file_name}:
                part.unlink()
            return Path(store.fetch(file_name))
    except (OSError, ValueError) as error:
        raise InputError(
            f"data.{name}: could not download {url}: {error}\n"
            f"If you have {file_name}, set {DATA_FOLDER_VARIABLE} to the folder that holds it."
        ) from error
