"""The settings that both published systems have. This module does not import spaCy."""

from dataclasses import dataclass
from typing import Any

from eventnugget.detectors.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ParsingSettings(Settings):
    pipeline: str = setting("en_core_web_md", "The installed spaCy pipeline that tags and parses.")
    parse_cache: str | None = setting(None, "A folder that keeps parses, and so your text, for later runs.")

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in super().record().items() if name != "parse_cache"}
