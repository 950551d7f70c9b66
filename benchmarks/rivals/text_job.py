"""One process of trafilatura over saved pages, with no fetching and no storing."""

import sys
from itertools import cycle, islice
from pathlib import Path

import trafilatura

pages = [file.read_bytes() for file in sorted(Path(sys.argv[1]).glob("*.html"))]
print(sum(trafilatura.extract(page) is not None for page in islice(cycle(pages), int(sys.argv[2]))))
