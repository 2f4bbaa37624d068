"""A sequence of typed records on disk, so that memory use is independent of their size."""

import os
import struct
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, overload

import msgspec

# The length and the CRC-32 of the JSON that follows.
_FRAME_HEADER = struct.Struct("<II")
# `float` converts NumPy's scalars.
_ENCODER = msgspec.json.Encoder(enc_hook=float)


def encode_record(record: object) -> bytes:
    """Return the frame of a dataclass instance, for `RecordFile.append_frames`."""
    data = _ENCODER.encode(record)
    return _FRAME_HEADER.pack(len(data), zlib.crc32(data)) + data


class RecordFile[T](Sequence[T]):
    """The records in `file`, which the caller closes. Threads and forked processes can read it.

    An incomplete or damaged frame, as a crash leaves, is removed together with all that follow it.
    """

    def __init__(self, file: IO[bytes], record_type: type[T]) -> None:
        self._file = file
        self._decoder = msgspec.json.Decoder(record_type)
        self._offsets = array("Q", [0])
        file.seek(0)
        while len(header := file.read(_FRAME_HEADER.size)) == _FRAME_HEADER.size:
            length, checksum = _FRAME_HEADER.unpack(header)
            if not length or zlib.crc32(file.read(length)) != checksum:
                break
            self._offsets.append(file.tell())
        file.seek(self._offsets[-1])
        file.truncate()

    def append_frames(self, frames: Iterable[bytes]) -> None:
        for frame in frames:
            self._file.write(frame)
            self._offsets.append(self._offsets[-1] + len(frame))
        self._file.flush()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[T]:
        return map(self._read_record, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        indices = range(len(self))[index]
        if isinstance(indices, range):
            return list(map(self._read_record, indices))
        return self._read_record(indices)

    def _read_record(self, index: int) -> T:
        start = self._offsets[index] + _FRAME_HEADER.size
        data = os.pread(self._file.fileno(), self._offsets[index + 1] - start, start)
        return self._decoder.decode(data)
