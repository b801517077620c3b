"""Builds a program against an SDK's package in a folder outside the checkout, as a user would."""

import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from package import host, package
from toolchains import SDK, Command, dotnet, godot, run, tool

VALGRIND = ["valgrind", "--quiet", "--error-exitcode=9", "--leak-check=full", "--fair-sched=yes"]
VALGRIND += ["--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=definite,indirect"]
VALGRIND += [f"--suppressions={SDK}/c/tests/valgrind.supp"]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
CSHARP_PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>{}</TargetFramework>
    <LangVersion>9</LangVersion>
    <UseAppHost>false</UseAppHost>
    <TreatWarningsAsErrors>true</TreatWarningsAsErrors>
  </PropertyGroup>
  <ItemGroup><ProjectReference Include="../package/Dotnet~/Muster.csproj" /></ItemGroup>
</Project>
"""
NO_PACKAGE_SOURCES = "<configuration><packageSources><clear /></packageSources></configuration>"
GODOT_SCENE = """[gd_scene format=3]
[ext_resource type="Script" path="res://{}" id="1"]
[node name="Main" type="Node"]
script = ExtResource("1")
"""
#: A program whose `play` takes the arguments, and gives the exit status.
NODE_MAIN = """import * as program from "./{}";
process.exitCode = await program.play?.(...process.argv.slice(2));
"""


@cache
def packaged(language: str) -> Path:
    return package(language)[0]


def with_gcc(folder: Path, sources: list[Path]) -> Command:
    run("tar", "-xf", packaged("c"), cwd=folder)
    libraries = folder / "muster/lib" / host()
    link = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lmuster_sdk"]
    run("gcc", "-std=c99", *STRICT, "-Imuster/include", *sources, *link, cwd=folder)
    return [folder / "a.out"]


def with_gxx(folder: Path, sources: list[Path]) -> Command:
    run("tar", "-xf", packaged("c"), cwd=folder)
    link = ["-xnone", f"muster/lib/{host()}/libmuster_sdk.a", "-lpthread", "-ldl", "-lm"]
    run("g++", "-std=c++11", *STRICT, "-Imuster/include", "-xc++", *sources, *link, cwd=folder)
    return [folder / "a.out"]


def build_csharp(folder: Path, sources: list[Path], framework: str) -> Path:
    run("tar", "-xf", packaged("csharp"), cwd=folder)
    (folder / "nuget.config").write_text(NO_PACKAGE_SOURCES)
    (folder / "game").mkdir()
    (folder / "game/Game.csproj").write_text(CSHARP_PROJECT.format(framework))
    for source in sources:
        shutil.copy(source, folder / "game")
    run(dotnet(), "build", "game", "--disable-build-servers", "--output", "out", cwd=folder)
    return folder / "out/Game.dll"


def on_dotnet(folder: Path, sources: list[Path]) -> Command:
    return [dotnet(), build_csharp(folder, sources, "net8.0")]


def on_mono(folder: Path, sources: list[Path]) -> Command:
    return ["mono", build_csharp(folder, sources, "netstandard2.1")]


def in_godot(folder: Path, sources: list[Path]) -> Command:
    shutil.unpack_archive(packaged("godot"), folder)
    shutil.copy(sources[0], folder)
    (folder / "main.tscn").write_text(GODOT_SCENE.format(sources[0].name))
    settings = 'run/main_scene="res://main.tscn"\nrun/flush_stdout_on_print=true\nrun/max_fps=60\n'
    (folder / "project.godot").write_text(f"config_version=5\n[application]\n{settings}")
    headless: Command = [*godot(), "--headless", "--no-header", "--path", folder]
    # This finds the extension and the classes, as opening the project in the editor does.
    run(*headless, "--import", "--frame-delay", "1000")
    return [*headless, "--"]


def in_venv(folder: Path, sources: list[Path]) -> Command:
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python = folder / "venv/bin/python"
    install = ["install", "--quiet", "--no-index", "--root-user-action=ignore"]
    run(sys.executable, "-m", "pip", "--python", python, *install, packaged("python"))
    return [python, "-I", shutil.copy(sources[0], folder)]


def bundle(folder: Path, source: Path) -> Path:
    """Checks a program's types against the package's, and gives it as JavaScript."""
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", "--no-audit", "--silent", packaged("typescript"), cwd=folder)
    name = Path(shutil.copy(source, folder)).name
    run(tool("tsc"), "--strict", "--target", "es2022", "--module", "nodenext", name, cwd=folder)
    return (folder / name).with_suffix(".js")


def on_node(folder: Path, sources: list[Path]) -> Command:
    (folder / "main.js").write_text(NODE_MAIN.format(bundle(folder, sources[0]).name))
    return ["node", "--experimental-websocket", "--no-warnings", folder / "main.js"]


def in_chromium(folder: Path, sources: list[Path]) -> Command:
    return [sys.executable, SDK / "scripts/in_chromium.py", bundle(folder, sources[0])]


class Runtime(NamedTuple):
    language: str
    player: str
    build: Callable[[Path, list[Path]], Command]


#: The first of each language is the one that its example uses.
RUNTIMES = {
    "gcc": Runtime("c", "player.c", with_gcc),
    "g++": Runtime("c", "player.c", with_gxx),
    "dotnet": Runtime("csharp", "Player.cs", on_dotnet),
    "mono": Runtime("csharp", "Player.cs", on_mono),
    "godot": Runtime("godot", "player.gd", in_godot),
    "python": Runtime("python", "player.py", in_venv),
    "node": Runtime("typescript", "player.ts", on_node),
    "chromium": Runtime("typescript", "player.ts", in_chromium),
}


def build_player(runtime: Runtime, folder: Path) -> Command:
    return runtime.build(folder, [SDK / runtime.language / "player" / runtime.player])
