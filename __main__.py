"""The command line of a pip install."""

import sys

from . import register
from .operators import cli


def main() -> int:
    register()
    return cli.main(sys.argv[1:], takes_file=True)


if __name__ == "__main__":
    sys.exit(main())
