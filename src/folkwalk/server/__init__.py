"""Recommendations over HTTP, with live events and a page to explore them."""
