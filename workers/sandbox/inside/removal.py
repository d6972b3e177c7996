"""Removes a folder, whatever agent code has made of it."""

import shutil
import subprocess
from pathlib import Path


def remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # These two cope with closed folders and with any depth.
        if folder.exists():
            for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                subprocess.run([*command, folder], stderr=subprocess.DEVNULL, check=False)
