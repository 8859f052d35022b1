"""Ends Ray's processes and removes its folder when the driver is gone, even if it was killed.

Run as a script, with the folder as its argument. It reads process numbers, a line each, until the driver's end closes.
"""

import shutil
import sys
from contextlib import suppress

import psutil


def main(folder: str) -> None:
    watched = set()
    for line in sys.stdin:
        with suppress(psutil.Error):
            watched.add(psutil.Process(int(line)))  # it remembers the start time, so a reused number is safe
    for process in list(watched):
        with suppress(psutil.Error):
            watched.update(process.children(recursive=True))
    for process in watched:
        with suppress(psutil.Error):
            process.kill()
    while any(map(_alive, watched)):
        psutil.wait_procs(list(watched), timeout=0.01)
    shutil.rmtree(folder, ignore_errors=True)


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    main(sys.argv[1])
