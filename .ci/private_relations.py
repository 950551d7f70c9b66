"""Refuses SQL that reads the schemas `steps` and `stored` from outside the warehouse, whose own business they are."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

_PRIVATE = re.compile(r"""\b(?:steps|stored)"?\.(?:"?[a-z_]|$)""")
_SQL = re.compile(r"\b(?:SELECT|FROM|JOIN)\b")
_BARE_NAME = re.compile(r"(?:steps|stored)\.[a-z_]*")


def faults(package: Path) -> Iterator[str]:
    for file in sorted(set(package.rglob("*.py")) - set((package / "warehouse").rglob("*.py"))):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str)):
                text = ast.unparse(node) if isinstance(node, ast.JoinedStr) else str(node.value)
                if _BARE_NAME.fullmatch(text) or (_SQL.search(text) and _PRIVATE.search(text.replace("{", ""))):
                    yield f"{file}:{node.lineno}: This reads a private relation. Move it to warehouse/queries/."


if __name__ == "__main__":
    sys.exit("\n".join(dict.fromkeys(faults(Path(sys.argv[1])))) or None)
