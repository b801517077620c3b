"""Unity ignores a package's file that has no .meta file beside it."""

import hashlib
from pathlib import Path

from platforms import PLATFORMS

EDITORS = {"Linux64": "Linux", "Win64": "Windows", "OSXUniversal": "OSX"}
PLUGIN = """PluginImporter:
  serializedVersion: 2
  platformData:
  - first:
      Any:
    second:
      enabled: 0
  - first:
      Editor: Editor
    second:
      enabled: {in_editor}
      settings: {{CPU: {processor}, OS: {editor}, DefaultValueInitialized: true}}
  - first:
      {group}: {name}
    second:
      enabled: 1
      settings: {{CPU: {processor}}}
"""


def add_meta_files(package: Path) -> None:
    platforms = {platform.dotnet: platform.unity for platform in PLATFORMS.values()}
    for path in sorted(package.rglob("*")):
        own = path.relative_to(package).as_posix()
        if "~" in own:
            continue
        # Scenes refer to a file by this id, so it must be the same in every release.
        guid = hashlib.sha256(f"org.muster.client/{own}".encode()).hexdigest()[:32]
        text = f"fileFormatVersion: 2\nguid: {guid}\n" + "folderAsset: yes\n" * path.is_dir()
        if path.parent.name in platforms:
            name, processor = platforms[path.parent.name]
            text += PLUGIN.format(
                name=name,
                processor=processor,
                group="Standalone" if name in EDITORS else name.replace("iOS", "iPhone"),
                in_editor=int(name in EDITORS),
                editor=EDITORS.get(name, "AnyOS"),
            )
        path.with_name(f"{path.name}.meta").write_text(text)
