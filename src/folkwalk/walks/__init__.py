"""Walks described once, as data, and the two executors that run them."""
