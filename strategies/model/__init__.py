"""The analytic models: a zone of blocks, the factors of its CETT, and the recovery schemes."""
