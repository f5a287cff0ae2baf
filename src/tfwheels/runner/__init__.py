"""Carries out a plan, with the executor, the store and the wheelhouse."""
