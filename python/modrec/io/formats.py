"""Sample formats, by their SigMF names."""

import re
from dataclasses import dataclass

import numpy as np

from modrec.records.errors import ModrecError


@dataclass(frozen=True)
class SampleFormat:
    is_complex: bool
    kind: str  # f, i or u
    bits: int
    big_endian: bool = False
    doubled: bool = False  # a real signal, stored twice over as stereo
    full_scale: int | None = None  # where it is less than the type's

    @classmethod
    def parse(cls, name: str) -> "SampleFormat":
        """Read a SigMF datatype. The byte order may be left out, and `s` may stand for `i`, as in `cs16`."""
        if name.lower() == "sc16q11":  # bladeRF's
            return cls(True, "i", 16, full_scale=2048)
        match = re.fullmatch(r"([cr])(f32|f64|[ius](?:8|16|32))(?:_([lb])e)?", name.lower())
        if not match:
            raise ModrecError(
                f"{name!r} is not a sample format; use cu8, ci8, ci16, cf32, rf32 or another SigMF datatype"
            )
        return cls(match[1] == "c", match[2][0].replace("s", "i"), int(match[2][1:]), match[3] == "b")

    @property
    def name(self) -> str:
        order = "" if self.bits == 8 else "_be" if self.big_endian else "_le"
        return f"{'c' if self.is_complex else 'r'}{self.kind}{self.bits}{order}"

    @property
    def sample_bytes(self) -> int:
        return self.bits // 8 * (1 + (self.is_complex or self.doubled))

    def decode(self, data: bytes) -> np.ndarray:
        """Return whole samples as complex64 or float32, with a full scale of 1."""
        if self.bits == 24:  # WAV alone has it: widen to 32 bits
            values = np.pad(np.frombuffer(data, np.uint8).reshape(-1, 3), ((0, 0), (1, 0))).view("<i4").ravel()
        else:
            values = np.frombuffer(data, f"{'>' if self.big_endian else '<'}{self.kind}{self.bits // 8}")
        with np.errstate(over="ignore", invalid="ignore"):  # the engine reports what is not finite
            samples = values.astype(np.float32, copy=False)
        if self.kind != "f":
            half_range = 2.0 ** (8 * values.itemsize - 1)
            if self.kind == "u":
                samples -= np.float32(half_range - 0.5)
            samples *= np.float32(1 / (self.full_scale or half_range))
        return samples.view(np.complex64) if self.is_complex else samples[:: 1 + self.doubled]
