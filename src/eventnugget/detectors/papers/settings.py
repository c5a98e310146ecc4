"""The settings that both published systems have. Importable without spaCy."""

from dataclasses import dataclass
from typing import Any

from eventnugget.detectors.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ParsingSettings(Settings):
    pipeline: str = setting("en_core_web_md", "The installed spaCy pipeline that tags and parses.")
    parse_cache: str | None = setting(None, "The folder that keeps parses. Default: the user's cache folder.")

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in super().record().items() if name != "parse_cache"}
