"""Finds the tools that the SDKs need. One that is not on the PATH is installed into a cache."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

SDK = Path(__file__).resolve().parents[1]
ROOT = SDK.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "muster-sdk"
CONDA_PACKAGES = {
    "esbuild": ["esbuild=0.28.0"],
    "tsc": ["typescript=5.9.3"],
    "dotnet": ["dotnet-sdk=8.0.408"],
    # Rust 1.95 has no library for WebAssembly there.
    "wasm": ["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"],
}
WASM = "wasm32-unknown-unknown"

Command = list[str | Path]


def run(*command: str | Path, cwd: Path = SDK, env: dict[str, str] | None = None) -> str:
    """Gives what a command prints, and ends the script if it fails."""
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | (env or {}), stdout=subprocess.PIPE, check=False
    )
    if done.returncode != 0:
        sys.exit(f"{done.stdout.decode()}\nthis failed: {' '.join(map(str, command))}")
    return done.stdout.decode()


def cached(name: str, version: object, install: Callable[[Path], object]) -> Path:
    folder = CACHE / f"{name}-{hashlib.sha256(repr(version).encode()).hexdigest()[:8]}"
    if not (folder / "complete").exists():
        print(f"installing {name} into {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        install(folder)
        (folder / "complete").touch()
    return folder


def conda(name: str) -> Path:
    def install(folder: Path) -> None:
        if not shutil.which("micromamba"):
            sys.exit(f"install {' and '.join(CONDA_PACKAGES[name])}, or micromamba to fetch that")
        options = ["--yes", "--quiet", "--channel", "conda-forge", "--prefix"]
        run("micromamba", "create", *options, folder, *CONDA_PACKAGES[name])

    return cached(name, CONDA_PACKAGES[name], install)


def tool(name: str) -> Path:
    # Conda's own `tsc` works only in an activated environment.
    place = "lib/node_modules/typescript/bin" if name == "tsc" else "bin"
    return Path(shutil.which(name) or conda(name) / place / name)


@cache
def dotnet() -> Path:
    os.environ.update(DOTNET_CLI_TELEMETRY_OPTOUT="1", DOTNET_NOLOGO="1", DOTNET_LTTNG="0")
    return Path(shutil.which("dotnet") or conda("dotnet") / "lib/dotnet/dotnet")


def wasm_environment() -> dict[str, str]:
    """Gives the environment in which `cargo` builds WebAssembly."""
    if Path(run("rustc", "--print", "target-libdir", "--target", WASM).strip()).exists():
        return {}
    return {"PATH": f"{conda('wasm') / 'bin'}{os.pathsep}{os.environ['PATH']}"}


def godot() -> Command:
    if found := shutil.which("godot"):
        return [found]
    root = cached("godot", "sid", unpack_debian_godot) / "root"
    loader = next(root.glob("usr/lib/*/ld-linux*"))
    folders = [loader.parent, *loader.parent.glob("pulseaudio")]
    return [loader, "--library-path", ":".join(map(str, folders)), next(root.glob("usr/*/godot"))]


def unpack_debian_godot(folder: Path) -> None:
    """Only Debian's unstable has Godot 4. It is unpacked with its own libraries, and not installed."""
    if not shutil.which("apt-get"):
        sys.exit("put Godot 4 on the PATH, as `godot`")
    (folder / "lists/partial").mkdir(parents=True)
    (folder / "archives/partial").mkdir(parents=True)
    (folder / "status").touch()
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    (folder / "sources.list").write_text(f"deb {mirrors[0]} sid main\n")
    settings = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": folder / "lists",
        "Dir::State::Status": folder / "status",
        "Dir::Cache": folder,
        "Debug::NoLocking": "true",
    }
    apt = ["apt-get", "--quiet=2", *(f"-o{key}={value}" for key, value in settings.items())]
    run(*apt, "update")
    run(*apt, "install", "--download-only", "--no-install-recommends", "godot")
    for package in folder.glob("archives/*.deb"):
        run("dpkg-deb", "--extract", package, folder / "root")
        package.unlink()
