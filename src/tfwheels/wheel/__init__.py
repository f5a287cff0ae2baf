"""Anybody's wheel: read it, check it, and write a changed copy. Nothing here runs its code."""
