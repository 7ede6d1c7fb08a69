"""Joins the dashboard's files into one page, as a C++ source: bundle.py OUTPUT PAGE STYLE SCRIPT...

The scripts are modules only so that they can be checked apart. Here they share one scope, so each
must come after those that it imports.
"""

import re
import sys
from pathlib import Path


def without_imports(script: str) -> str:
    return re.sub(r"^(import .*\n|export )", "", script, flags=re.MULTILINE)


def main(output: str, *inputs: str) -> None:
    page, style, *scripts = (Path(name).read_text(encoding="utf-8") for name in inputs)
    script = "\n".join(map(without_imports, scripts))
    page = page.replace("<!-- style.css -->", f"<style>\n{style}</style>")
    page = page.replace("<!-- scripts -->", f'<script type="module">\n{script}</script>')
    source = (
        "#include <string_view>\n"
        f'namespace lab {{ extern const std::string_view dashboard = R"page({page})page"; }}\n'
    )
    Path(output).write_text(source, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
