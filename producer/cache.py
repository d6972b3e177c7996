"""The user's cache folder."""

from pathlib import Path

from platformdirs import user_cache_path

from common.atomic import replacing


def cache_path(*parts: str) -> Path:
    return user_cache_path("gradeq").joinpath(*parts)


def keep(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as stream:
        stream.write(content)
