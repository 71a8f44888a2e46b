"""The best reserve for each zone, where zones differ in size.

- `lattice`: the reserves that the placement rule allows.
- `local`: a local search over them, for any score and any number of cells.
- `exact`: branch and bound from that answer, where the job's chance of running is a product.
- `reserves`: the two together, for a layout.
"""
