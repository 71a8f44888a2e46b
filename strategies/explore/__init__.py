"""The live page of `sparing explore`: its server, its form and the processes that answer it."""
