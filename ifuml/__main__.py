"""``python -m ifuml`` is the ``ifuml`` command."""

import sys

from .cli import main

sys.exit(main())
