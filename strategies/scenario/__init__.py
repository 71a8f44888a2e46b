"""Scenarios: what the user says about a cluster, checked and turned into plain numbers."""
