"""`python -m benchmarks NAME [OPTIONS]` runs a benchmark, and NAME --help describes it."""

import argparse
import ast
import runpy
import sys
from pathlib import Path


def _summaries() -> dict[str, str]:
    """Return each runnable module's first line. None is imported, since some need a peer."""
    found = {}
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        if '\nif __name__ == "__main__":' in (source := path.read_text()):
            summary = (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]
            found[path.stem.replace("_", "-")] = summary
    return found


def _main() -> None:
    summaries = _summaries()
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:13}{summary}" for name, summary in summaries.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=summaries, metavar="NAME")
    name = parser.parse_args(sys.argv[1:2] or ["--help"]).name
    del sys.argv[1]
    runpy.run_module(f"benchmarks.{name.replace('-', '_')}", run_name="__main__", alter_sys=True)


_main()
