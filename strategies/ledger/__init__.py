"""Failure records: reading them as people keep them, and the statistics of what they hold."""
