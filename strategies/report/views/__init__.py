"""One module for each kind of result: `describe` lays it out, and `draw` makes its figure."""
