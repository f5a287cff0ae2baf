"""What does this release need? Frozen data, one file per release line, and a lock beside it."""
