"""What was measured, what follows from it, and how it is shown. Nothing here runs anything."""
