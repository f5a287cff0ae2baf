"""`invoke VERB` in a checkout is `tfwheels VERB`."""

from tfwheels.cli import namespace

ns = namespace()
