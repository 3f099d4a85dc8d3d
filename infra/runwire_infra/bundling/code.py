"""The functions' own code: Runwire, the project's packages and the manifest."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from runwire.config.manifest import Manifest
from runwire.errors import ConfigError
from runwire_infra.bundling.cache import Built, cached
from runwire_infra.bundling.target import Target

# Lambda starts a function in the folder of its code.
MANIFEST_FILE = "manifest.json"
_NATIVE = {".so", ".pyd", ".dylib"}


def build_code(sources: Mapping[Path, Path], manifest: Manifest, target: Target) -> Built:
    """`sources` maps each file or folder to its place in the function."""
    files = {Path(MANIFEST_FILE): manifest.model_dump_json().encode()}
    programs = set()
    for source, place in sorted(sources.items()):
        for file in _files(source):
            name = place / file.relative_to(source)
            if name == Path(MANIFEST_FILE):
                raise ConfigError(f"{file}: Runwire keeps its own {MANIFEST_FILE} there. Move it into a folder.")
            files[name] = file.read_bytes()
            if file.stat().st_mode & 0o100:
                programs.add(name)

    def build(folder: Path) -> None:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755 if name in programs else 0o644)
        target.compile(folder, "/var/task")

    names = [f"{name.as_posix()} {name in programs}" for name in files]
    return cached([repr(target), str(target.compiler is not None), *names, *files.values()], build)


def refuse_native(packages: Iterable[Path]) -> None:
    for package in packages:
        if native := next((file for file in _files(package) if file.suffix in _NATIVE), None):
            raise ConfigError(
                f"{native} was compiled for this machine, not for Lambda. Install its package from an index that has "
                "a manylinux aarch64 wheel of it."
            )


def _files(path: Path) -> Iterator[Path]:
    """Hidden files stay behind: that is where keys are kept."""
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and child.name not in ("__pycache__", "node_modules"):
                yield from _files(child)
