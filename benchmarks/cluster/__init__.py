"""docker-compose.yaml as processes on one machine, and a crawl on it that loses a worker."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

sys.path.append(str(ROOT / "tests" / "support"))  # for their web and StatsD servers
