"""Closed forms that sympy derives from the chains: `derive`, and its longer derivations."""
