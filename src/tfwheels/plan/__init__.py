"""Which steps, from which inputs? Planning is pure: a dry run shows the very plan that runs."""
