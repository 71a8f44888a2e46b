"""Results as text, tables, JSON, figures and a page. Nothing here computes a model."""
