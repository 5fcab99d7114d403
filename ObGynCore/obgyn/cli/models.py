"""`obgyn models`: install the box assist."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from obgyn.errors import MissingPackage, ObGynError
from obgyn.models import assist


def add_arguments(parser: argparse.ArgumentParser) -> None:
    install = parser.add_subparsers(dest="action", required=True).add_parser("install", description=assist.CONSENT)
    install.add_argument("name", choices=["assist"])
    install.add_argument("--yes", action="store_true", help="agree to the download")
    install.add_argument("--from", dest="source", type=Path, metavar="DIR", help="copy a converted assist, offline")


def run(args: argparse.Namespace) -> int:
    if args.source:
        where = assist.install_from(args.source)
    elif not args.yes:
        raise ObGynError(f"{assist.CONSENT} Add --yes to agree.")
    else:
        print("Fetching and converting the box assist…", file=sys.stderr)
        try:
            from obgyn.training.convert_assist import convert
        except ModuleNotFoundError as error:
            raise MissingPackage(f"Converting needs {error.name}. Install this package's `assist` extra.") from error
        where = convert()
    print(f"The box assist is in {where}. To use it on another machine, copy that folder and install it with --from.")
    return 0
