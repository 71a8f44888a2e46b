"""Exact searches over strategies, reserves and placement, at one point or over many."""
