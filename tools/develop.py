"""Makes the running environment use the checkout: its package, its entry points and its command.

An editable install would do the same, but with a build of its own. Given a folder, this only puts
the entry points there, for a copy of the package that is on PYTHONPATH.
"""

import sys
import sysconfig
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).parents[1]


def register_entry_points(packages: Path) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    metadata = packages / "cinn_checkout-0.dist-info"
    metadata.mkdir(exist_ok=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: cinn-checkout\nVersion: 0\n")
    sections = (
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in project["entry-points"].items()
    )
    (metadata / "entry_points.txt").write_text("".join(sections))


def main() -> None:
    if sys.argv[1:]:
        register_entry_points(Path(sys.argv[1]))
        return
    packages = Path(sysconfig.get_path("purelib"))
    (packages / "cinn.pth").write_text(f"{ROOT / 'python'}\n")
    register_entry_points(packages)

    command = Path(sysconfig.get_path("scripts")) / "cinn"
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m cinn "$@"\n')
    command.chmod(0o755)


if __name__ == "__main__":
    main()
