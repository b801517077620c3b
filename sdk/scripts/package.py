"""Builds the SDKs, and packs each into target/sdk/packages."""

import argparse
import base64
import gzip
import hashlib
import os
import re
import shutil
import tarfile
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

import arena
from platforms import PLATFORMS
from toolchains import ROOT, SDK, WASM, run, tool, wasm_environment
from unity import add_meta_files

VERSION: str = tomllib.loads((SDK / "Cargo.toml").read_text())["workspace"]["package"]["version"]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "sdk"
PACKAGES = TARGET / "packages"

#: The folder of each Rust target's native libraries.
Libraries = dict[str, Path]


def cargo(command: str, *arguments: str | Path, env: dict[str, str] | None = None) -> None:
    run("cargo", command, "--locked", "--target-dir", TARGET, *arguments, env=env)


def generate() -> None:
    cargo("run", "--quiet", "--package", "muster-sdk-generator", SDK)


def host() -> str:
    return run("rustc", "--print", "host-tuple").strip()


def copy(source: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, folder)


def readme(language: str) -> str:
    """Gives a quick start, with its links as paths within Muster's repository."""

    def as_path(link: re.Match[str]) -> str:
        if "://" in link[2]:
            return link[0]
        return f"{link[1]} (`{os.path.relpath(SDK / language / link[2], ROOT)}` in the repository)"

    return re.sub(
        r"\[([^]\n]+)\]\(([^)\s]+)\)", as_path, (SDK / language / "README.md").read_text()
    )


def tarball(stage: Path, name: str, top: str) -> Path:
    with tarfile.open(PACKAGES / name, "w:gz", compresslevel=3) as archive:
        archive.add(stage, top)
    return PACKAGES / name


def zipped(stage: Path, name: str) -> Path:
    return Path(shutil.make_archive(str(PACKAGES / name), "zip", stage)).replace(PACKAGES / name)


def pack_c(stage: Path, libraries: Libraries) -> Iterator[Path]:
    (stage / "README.md").write_text(readme("c"))
    copy(SDK / "c/include/muster.h", stage / "include")
    for target, folder in libraries.items():
        for library in folder.glob("*muster_sdk.*"):
            if library.suffix not in (".d", ".pdb", ".exp"):
                copy(library, stage / "lib" / target)
    yield tarball(stage, f"muster-c-{VERSION}.tar.gz", "muster")


def pack_csharp(stage: Path, libraries: Libraries) -> Iterator[Path]:
    ignore = shutil.ignore_patterns("bin", "obj")
    shutil.copytree(SDK / "csharp/package", stage, ignore=ignore, dirs_exist_ok=True)
    (stage / "README.md").write_text(readme("csharp"))
    for target, folder in libraries.items():
        # Unity links a plugin for iOS into the game itself.
        name = "lib{}.a" if target.endswith("ios") else PLATFORMS[target].shared
        copy(folder / name.format("muster_sdk"), stage / "Plugins" / PLATFORMS[target].dotnet)
    add_meta_files(stage)
    yield tarball(stage, f"org.muster.client-{VERSION}.tgz", "package")


def pack_godot(stage: Path, libraries: Libraries) -> Iterator[Path]:
    addon = shutil.copytree(SDK / "godot/addons/muster", stage / "addons/muster")
    (addon / "README.md").write_text(readme("godot"))
    manifest = '[configuration]\nentry_symbol = "gdext_rust_init"\ncompatibility_minimum = 4.2\n'
    manifest += "\n[libraries]\n"
    for target, folder in libraries.items():
        name = PLATFORMS[target].shared.format("muster_godot")
        copy(folder / name, addon / "bin" / target)
        manifest += f'{PLATFORMS[target].godot} = "bin/{target}/{name}"\n'
    (addon / "muster.gdextension").write_text(manifest)
    yield zipped(stage, f"muster-godot-{VERSION}.zip")


def pack_python(stage: Path, libraries: Libraries) -> Iterator[Path]:
    for target, folder in libraries.items():
        if not PLATFORMS[target].wheel:
            continue
        root, tag = stage / target, f"py3-none-{PLATFORMS[target].wheel}"
        ignore = shutil.ignore_patterns("__pycache__")
        module = shutil.copytree(
            SDK / "python/muster_client", root / "muster_client", ignore=ignore
        )
        copy(folder / PLATFORMS[target].shared.format("muster_sdk"), module)
        info = root / f"muster_client-{VERSION}.dist-info"
        info.mkdir()
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: muster-client\nVersion: {VERSION}\n"
            "Requires-Python: >=3.11\nDescription-Content-Type: text/markdown\n\n"
            + readme("python")
        )
        records = [wheel_record(root, path) for path in sorted(root.rglob("*")) if path.is_file()]
        (info / "RECORD").write_text("".join(records) + f"{info.name}/RECORD,,\n")
        yield zipped(root, f"muster_client-{VERSION}-{tag}.whl")


def wheel_record(root: Path, path: Path) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest()).rstrip(b"=")
    return f"{path.relative_to(root).as_posix()},sha256={digest.decode()},{path.stat().st_size}\n"


def pack_typescript(stage: Path, _: Libraries) -> Iterator[Path]:
    # A panic's message names its file, and must not name the machine that built it.
    paths = [Path.home(), os.environ.get("CARGO_HOME", Path.home() / ".cargo"), ROOT]
    flags = "\x1f".join(f"--remap-path-prefix={path}=" for path in paths)
    environment = wasm_environment() | {"CARGO_ENCODED_RUSTFLAGS": flags}
    cargo("build", "--profile=wasm", f"--target={WASM}", "--package=muster-wasm", env=environment)
    core = gzip.compress((TARGET / WASM / "wasm/muster_wasm.wasm").read_bytes(), mtime=0)
    source = SDK / "typescript"
    (source / "src/generated/wasm.ts").write_text(
        f'export const GZIPPED_BASE64: string = "{base64.b64encode(core).decode()}";\n'
    )
    options = ["--bundle", "--format=esm", "--target=es2022", "--log-level=warning"]
    run(tool("esbuild"), *options, f"--outdir={stage}", source / "src/index.ts")
    run(tool("tsc"), "--project", source, "--outDir", stage / "types")
    copy(source / "package.json", stage)
    (stage / "README.md").write_text(readme("typescript"))
    if (ROOT / ".git").exists() and arena.is_stale():
        arena.build()
    yield tarball(stage, f"muster-client-{VERSION}.tgz", "package")


#: Each language has its packer, and the crate of its native library.
LANGUAGES: dict[str, tuple[Callable[[Path, Libraries], Iterator[Path]], str | None]] = {
    "c": (pack_c, "muster-sdk"),
    "csharp": (pack_csharp, "muster-sdk"),
    "godot": (pack_godot, "muster-godot"),
    "python": (pack_python, "muster-sdk"),
    "typescript": (pack_typescript, None),
}


def package(language: str, libraries: Libraries | None = None) -> list[Path]:
    """Without libraries, it builds this machine's."""
    pack, crate = LANGUAGES[language]
    generate()
    if crate and not libraries:
        cargo("build", "--release", "--package", crate)
    PACKAGES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as stage:
        Path(stage).chmod(0o755)
        return list(pack(Path(stage), libraries or {host(): TARGET / "release"}))


def main() -> None:
    parser = argparse.ArgumentParser(prog="sdk/package", description=__doc__)
    parser.add_argument("languages", nargs="*", help=f"of {', '.join(LANGUAGES)} [default: all]")
    parser.add_argument(
        "--libraries",
        type=Path,
        metavar="FOLDER",
        help="takes built libraries from its folders, which are named after Rust's targets",
    )
    arguments = parser.parse_args()
    libraries = {it.name: it for it in arguments.libraries.iterdir()} if arguments.libraries else {}
    for unknown in {*arguments.languages} - {*LANGUAGES} | {*libraries} - {*PLATFORMS}:
        parser.error(f"there is no such language or target: {unknown}")
    for language in arguments.languages or LANGUAGES:
        print(*package(language, libraries), sep="\n")


if __name__ == "__main__":
    main()
