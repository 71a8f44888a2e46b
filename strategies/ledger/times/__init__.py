"""Times and durations as ledgers write them."""
