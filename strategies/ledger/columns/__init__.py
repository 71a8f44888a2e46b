"""Which column of a ledger is which, judged by its title and its values together."""
