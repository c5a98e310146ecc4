"""Limits on zipped formats, such as Word and Excel files, where a small file can unpack into a huge one."""

import zipfile
import zlib

from eventnugget.errors import InputError
from eventnugget.formats.input_file import InputFile

UNPACKED_LIMIT = 1_000_000_000
"""The most bytes that one file may unpack into."""
RATIO_LIMIT = 100
"""How many times its own size a file may unpack into, once it is past `ALWAYS_ALLOWED`."""
ALWAYS_ALLOWED = 50_000_000

_CHUNK = 1 << 20
# Office keeps a file that has a password in the same container as its old .doc and .xls files.
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def check_zip(file: InputFile) -> None:
    """Refuse a file that is not a whole zip archive, or that unpacks past the limits. This takes little memory."""
    limit = min(UNPACKED_LIMIT, max(ALWAYS_ALLOWED, RATIO_LIMIT * file.size))
    try:
        with file.open_binary() as binary:
            if binary.read(len(_OLE_SIGNATURE)) == _OLE_SIGNATURE:
                raise InputError(
                    f"{file}: is locked with a password, or in an old Office format; "
                    f"save it again as .{file.format} with no password"
                )
            with zipfile.ZipFile(binary) as archive:
                if (size := sum(member.file_size for member in archive.infolist())) > limit:
                    raise InputError(
                        f"{file}: unpacks into {size:,} bytes, and the limit for a file of its size is {limit:,}; "
                        "split it"
                    )
                for member in archive.infolist():
                    _check_stated_size(archive, member)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"{file}: not a whole .{file.format} file ({error}); save or copy it again") from error
    except OSError as error:
        raise InputError(f"{file}: {error.strerror or error}; check the file and its permissions") from error


def _check_stated_size(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    """Unpack a member without keeping it, because not every library stops at the size that the archive states."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{member.filename} is packed in a way that Office does not use")
    stated = member.file_size
    member.file_size += 1  # Python does stop there, which would hide the excess
    with archive.open(member) as stream:
        if sum(map(len, iter(lambda: stream.read(_CHUNK), b""))) != stated:
            raise zipfile.BadZipFile(f"{member.filename} does not have its stated size")
