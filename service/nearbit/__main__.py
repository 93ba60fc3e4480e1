"""`python -m nearbit` is the `nearbit` command."""

from nearbit.cli import app

if __name__ == "__main__":
    app(prog_name="nearbit")
