"""`python -m pennon` is the command line."""

from pennon.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
