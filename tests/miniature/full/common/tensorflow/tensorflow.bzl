"""The release's version."""

VERSION = "@VERSION@"
