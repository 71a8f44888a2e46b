"""From rows to spans of downtime, for each thing that a row can stand for."""
