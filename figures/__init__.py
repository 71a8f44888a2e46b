"""Draws arrays and labels. It serves `strategies`, and is not a public interface."""
