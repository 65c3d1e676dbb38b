"""Stops the private MariaDB if `relarium up` is killed, and no other command is using it."""

import os
import time

from relarium.settings import load_settings
from relarium.stack.mariadb import stop_if_unused

if __name__ == "__main__":
    os.read(0, 1)  # It returns once `relarium up` is gone.
    time.sleep(0.5)  # A dead process's files are closed one by one, its locks among them.
    stop_if_unused(load_settings().paths)
