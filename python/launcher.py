#!/usr/bin/env python3
"""The `tickwood` command of a wheel, which hands over to the program inside the package.

The program has to lie there to find the libraries that the wheel brings.
"""

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

package = find_spec("tickwood")  # importing it would take longer than most commands do
if package is None or package.origin is None:
    sys.exit(f"tickwood: {sys.executable} does not find the package tickwood")

# Python ignores these, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
os.execv(Path(package.origin).parent / "bin/tickwood", sys.argv)
