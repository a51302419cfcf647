"""Gets from a checkpoint's name to a GGUF file on disk. Every step can be interrupted and taken up again."""

import os
import shutil
from functools import partial
from pathlib import Path

import httpx2
from filelock import FileLock, Timeout
from rich.filesize import decimal

from core.embedded.catalogue import Checkpoint
from core.embedded.convert import convert
from core.embedded.download import download, pinned_files
from core.embedded.progress import Reporter
from core.errors import Unavailable

# The converted file's size, as a share of the checkpoint's.
CONVERTED_SHARE = {"Q4_0": 0.35, "Q8_0": 0.6}


def prepare(checkpoint: Checkpoint, reporter: Reporter) -> Path:
    target = checkpoint.gguf
    sources = target.with_suffix(".download")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _turn_to_fetch(target, reporter):
            if not target.exists():
                _fetch(checkpoint, sources, reporter)
                _convert(checkpoint, sources, reporter)
            shutil.rmtree(sources, ignore_errors=True)
    except OSError as error:
        raise Unavailable(
            f"The embedded model could not be stored in {target.parent}: {error.strerror or error}. "
            "Make room there, or set GLEANWELL_CACHE to another folder."
        ) from error
    return target


def _turn_to_fetch(target: Path, reporter: Reporter) -> FileLock:
    """Installations with different data folders share the model folder."""
    lock = FileLock(target.with_suffix(".lock"))
    try:
        with lock.acquire(blocking=False):
            return lock
    except Timeout:
        reporter.say(
            "downloading", "Waiting for another Gleanwell process, which is fetching the same model."
        )
        return lock


def _fetch(checkpoint: Checkpoint, folder: Path, reporter: Reporter) -> None:
    try:
        files = pinned_files(checkpoint.repo, checkpoint.revision, checkpoint.files)
        total = sum(file.size for file in files)
        folder.mkdir(exist_ok=True)
        missing = total - sum(file.bytes_in(folder) for file in files)
        needed = missing + int(total * CONVERTED_SHARE[checkpoint.precision])
        if (free := shutil.disk_usage(folder).free) < needed:
            raise OSError(f"it needs {decimal(needed)} while it is set up, and {decimal(free)} is free")
        detail = f"Downloading {checkpoint.repo} ({decimal(total)})."
        download(files, folder, partial(reporter.say, "downloading", detail))
    except (httpx2.HTTPError, httpx2.InvalidURL, Unavailable) as error:
        raise Unavailable(
            f"The embedded model {checkpoint.repo} could not be downloaded: {str(error).rstrip('.')}. "
            "What has arrived is kept. Check the connection, or set HF_ENDPOINT to a mirror, "
            "GLEANWELL_EMBEDDED_MODEL to a GGUF file, or GLEANWELL_LLM_BASE_URL to another model."
        ) from error


def _convert(checkpoint: Checkpoint, folder: Path, reporter: Reporter) -> None:
    draft = folder / "converted.gguf"
    convert(checkpoint, folder, draft, partial(reporter.say, "converting", f"Converting {checkpoint.repo}."))
    # On disk before the checkpoint is deleted, or a power cut could leave a hollow file under the final name.
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(checkpoint.gguf)
