"""The raw XML of a worksheet that openpyxl has opened in read-only mode."""

from typing import IO, Any, cast


def open_xml(sheet: Any) -> IO[bytes]:
    return cast(IO[bytes], sheet._get_source())
