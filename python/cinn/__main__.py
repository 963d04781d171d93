"""`python -m cinn` is the command `cinn`."""

import sys

from cinn._cli import main

sys.exit(main())
