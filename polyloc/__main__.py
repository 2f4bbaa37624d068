"""`python -m polyloc`."""

from polyloc.cli import main

main()
