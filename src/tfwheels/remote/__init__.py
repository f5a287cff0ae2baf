"""Caches and executors that are elsewhere: --remote-cache and --remote-executor."""
