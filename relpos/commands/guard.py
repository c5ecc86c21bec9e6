"""``guard.py FOLDER COMMAND...`` runs the command until it ends, or until stdin is closed.

It then ends every process that the command started, and removes the folder. The system closes
stdin however relpos ends, so this works even after relpos is killed.
"""

import ctypes
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

SET_CHILD_SUBREAPER = 36  # of Linux's prctl: an orphan becomes our child, where we can find it


def kill_descendants() -> list[psutil.Process]:
    descendants: list[psutil.Process] = psutil.Process().children(recursive=True)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
    return descendants


def _stop_when_stdin_closes() -> None:
    os.read(0, 1)
    kill_descendants()


if __name__ == "__main__":
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    worker = subprocess.Popen(sys.argv[2:], stdin=subprocess.DEVNULL, start_new_session=True)
    threading.Thread(target=_stop_when_stdin_closes, daemon=True).start()
    status = worker.wait()
    while killed := kill_descendants():
        psutil.wait_procs(killed)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    sys.exit(status)
