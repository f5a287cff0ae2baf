"""Where does a command run? This package is the only user of `subprocess`."""

from tfwheels.executor.base import Command, Executor, Result
from tfwheels.executor.container import Container, Volume
from tfwheels.executor.host import Host

__all__ = ["Command", "Container", "Executor", "Host", "Result", "Volume"]
