"""`python -m folkwalk`."""

from folkwalk.cli import main

if __name__ == "__main__":
    main()
