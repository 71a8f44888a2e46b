"""Questions answered by running the models, the search or the simulator many times."""
