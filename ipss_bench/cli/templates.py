"""The configs that `init` writes: the project's own `configs/`."""

from pathlib import Path

from ipss_bench.errors import InputError, nearest

DEFAULT = "experiment"
SAMPLE_MEASURE = "my_measures.py"


def templates() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel carries them inside the package, and a checkout beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.rglob("*.yaml"))}


def write_template(name: str, folder: Path) -> dict[Path, bool]:
    """Writes the config and the sample measure. Says of each whether it was written or was there already."""
    known = templates()
    if name not in known:
        raise InputError(
            f"there is no template '{name}'. {nearest(name, known)} Choose from {', '.join(known)}."
        )
    written = {}
    for source in known[name], known[DEFAULT].with_name(SAMPLE_MEASURE):
        try:
            with (folder / source.name).open("xb") as target:
                written[folder / source.name] = bool(target.write(source.read_bytes()))
        except FileExistsError:
            written[folder / source.name] = False
    return written
