"""`python -m wherediff` is the `wherediff` command."""

import sys

from wherediff.cli import main

sys.exit(main())
