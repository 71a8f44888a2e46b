"""Questions about a record of failures: `fit` and `replay`, and what those two are made of."""
