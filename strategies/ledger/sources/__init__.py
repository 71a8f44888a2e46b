"""Programs whose output is recognised as it is, with the meaning of their columns and states."""
