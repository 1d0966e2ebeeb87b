"""What a model should say of a signal that an annotation labels with a mode, a family or a system."""

from collections.abc import Mapping
from dataclasses import dataclass

from modrec.io.truths import folded
from modrec.records.labels import ALIASES, FAMILIES, KNOWN_MODES, RESERVED_MODES, UNKNOWN, UNLISTED_QAM, canonical
from modrec.records.result import Result

_SYSTEMS_OF_MODE = {
    "OOK": ("ADS-B", "Morse", "OOK remote"),
    "2FSK": ("POCSAG", "FLEX", "RTTY", "NAVTEX", "FSK sensor", "wM-Bus", "Z-Wave"),
    "GFSK": ("AIS", "FSK sensor", "Z-Wave", "BLE", "GSM"),
    "4FSK": ("FLEX", "DMR", "P25", "NXDN", "dPMR", "MFSK"),
    "8FSK": ("FT8", "MFSK"),
    "BPSK": ("PSK31", "satellite BPSK"),
    "QPSK": ("DVB-S",),
    "8PSK": ("VDL2", "DVB-S"),
    "OQPSK": ("Zigbee",),
    "PI4DQPSK": ("TETRA", "P25"),
    "OFDM": ("DAB", "DRM", "DVB-T", "Wi-Fi", "LTE"),
    "AM": ("AM broadcast", "AM voice", "ACARS"),
    "SSB": ("SSB voice",),
    "NBFM": ("FM voice",),
    "WBFM": ("FM broadcast",),
    "AFSK": ("APRS",),
    "LFM": ("radar",),
}
_RECEIVERS_NAMES = {"NFM": "NBFM", "WFM": "WBFM", "USB": "SSB", "LSB": "SSB", "MSK": "2FSK"}


@dataclass(frozen=True)
class Answer:
    """The labels and the families that are right. Where a set is empty, the annotation does not tell."""

    labels: frozenset[str] = frozenset()
    families: frozenset[str] = frozenset()


def family_said(result: Result) -> str:
    """An `unknown` has a nearest family, but does not claim it."""
    return UNKNOWN if result.label == UNKNOWN else result.family


class Answers:
    """Looks up annotations' labels. `families` gives the family of each label that the model has."""

    def __init__(self, families: Mapping[str, str]) -> None:
        modes = {mode: [mode] for mode in (*KNOWN_MODES, *RESERVED_MODES, UNLISTED_QAM, UNKNOWN)}
        modes |= {name: [mode] for name, mode in (ALIASES | _RECEIVERS_NAMES).items()}
        for mode, systems in _SYSTEMS_OF_MODE.items():
            for system in systems:
                modes.setdefault(system, []).append(mode)
        families = {label: family for label, family in families.items() if label not in (UNKNOWN, UNLISTED_QAM)}
        modes |= {label: [label] for label in families}
        known = {canonical(label): label for label in families} | {label: label for label in families}

        def answer(modes: list[str]) -> Answer:
            labels = frozenset(known.get(mode, UNKNOWN) for mode in modes)
            return Answer(labels, frozenset(families.get(label, UNKNOWN) for label in labels))

        self._exact = {family: Answer(families=frozenset([family])) for family in FAMILIES}
        self._exact |= {name: answer(its_modes) for name, its_modes in modes.items()}
        self._folded = {folded(name): answer for name, answer in self._exact.items()}

    def __getitem__(self, label: str) -> Answer:
        return self._exact.get(label) or self._folded.get(folded(label), Answer())
