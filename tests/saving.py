from pathlib import Path


def save(**files):
    """`a_txt="..."` writes a.txt."""
    for name, content in files.items():
        Path(name.replace("_", ".")).write_bytes(content.encode())
