"""The platforms that the native libraries are built for, as each package names them."""

from typing import NamedTuple


class Platform(NamedTuple):
    #: The folder in the C# package, which is .NET's name for the platform.
    dotnet: str
    #: Unity's name for the platform, and for its processor.
    unity: tuple[str, str]
    godot: str
    #: Phones have no wheel.
    wheel: str | None
    #: The file name of a shared library, around the library's own name.
    shared: str


#: The keys are Rust's targets.
PLATFORMS = {
    "x86_64-unknown-linux-gnu": Platform(
        "linux-x64", ("Linux64", "x86_64"), "linux.x86_64", "linux_x86_64", "lib{}.so"
    ),
    "aarch64-unknown-linux-gnu": Platform(
        "linux-arm64", ("EmbeddedLinux", "ARM64"), "linux.arm64", "linux_aarch64", "lib{}.so"
    ),
    "x86_64-pc-windows-msvc": Platform(
        "win-x64", ("Win64", "x86_64"), "windows.x86_64", "win_amd64", "{}.dll"
    ),
    "aarch64-apple-darwin": Platform(
        "osx-arm64", ("OSXUniversal", "ARM64"), "macos.arm64", "macosx_11_0_arm64", "lib{}.dylib"
    ),
    "x86_64-apple-darwin": Platform(
        "osx-x64", ("OSXUniversal", "x86_64"), "macos.x86_64", "macosx_10_12_x86_64", "lib{}.dylib"
    ),
    "aarch64-linux-android": Platform(
        "android-arm64", ("Android", "ARM64"), "android.arm64", None, "lib{}.so"
    ),
    "aarch64-apple-ios": Platform("ios-arm64", ("iOS", "ARM64"), "ios.arm64", None, "lib{}.dylib"),
}
