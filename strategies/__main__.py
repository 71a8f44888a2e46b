"""`python -m strategies` is the `sparing` command."""

from strategies.cli import main

if __name__ == "__main__":
    main()
