"""How many of a zone's blocks are up. `blocks.Supply` is the answer; the rest works it out."""
