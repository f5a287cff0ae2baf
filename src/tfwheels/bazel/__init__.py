"""What we know of Bazel: its flags, its output, and the repositories that we write for it."""
