"""Immutable sparse relations between users, items and tags."""
