"""The checkout, and the build under test. LATDIM names another build's program."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAM = os.environ.get("LATDIM", str(ROOT / "build" / "bin" / "latdim"))
BUILD = Path(PROGRAM).parents[1]
TEST_PLUGINS = BUILD / "tests" / "plugins"
