"""The experiments of the two papers, run on the caller's data.

Each paper has a module that measures, and one that sets the measurements beside its claims.
"""
