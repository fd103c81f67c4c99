"""Compiled loops: arrays in, arrays out. They do no bounds checks; their callers do."""
