"""`python -m tokmill` is the `tokmill` command."""

from tokmill.cli import main

if __name__ == "__main__":
    main(prog_name="tokmill")
