"""`invoke VERB` in a checkout is `tfwheels VERB`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if not find_spec("tfwheels"):  # This is the user's own invoke, so the checkout's takes over.
    os.execv(Path(__file__).with_name("bootstrap"), ["bootstrap", "invoke", *sys.argv[1:]])

from tfwheels.cli.tasks import namespace

ns = namespace()
