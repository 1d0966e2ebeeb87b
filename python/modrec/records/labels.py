"""The names of modes and families."""

UNKNOWN = "unknown"
NOISE = "noise"
UNLISTED_QAM = "unlisted-QAM"  # simulated constellations that are not among the modes; the right answer is `unknown`

FAMILIES = {
    "ask": ("OOK", "4ASK", "8ASK", "PAM4"),
    "fsk": ("2FSK", "GFSK", "4FSK", "8FSK"),
    "psk": ("BPSK", "QPSK", "8PSK", "OQPSK", "PI4DQPSK"),
    "qam": ("16QAM", "64QAM"),
    "ofdm": ("OFDM",),
    "am": ("AM", "DSB", "SSB"),
    "fm": ("NBFM", "WBFM", "AFSK"),
    "chirp": ("LFM", "LoRa"),
    "pulse": ("Barker",),
    "tone": ("CW",),
}
FAMILY_OF = {mode: family for family, modes in FAMILIES.items() for mode in modes}
KNOWN_MODES = tuple(FAMILY_OF)

# Generated to test `unknown`; never trained on, and never used to set a threshold.
RESERVED_MODES = ("32APSK", "16FSK", "Costas", "FMCW", "Frank", "DTMF")

# Modes whose spectrum follows their audio, and shrinks to a carrier or to nothing in a pause.
VOICE_MODES = frozenset({"AM", "DSB", "SSB", "NBFM", "WBFM"})

# What the two papers and RadioML call some of the modes.
ALIASES = {
    **{"2ASK": "OOK", "2PSK": "BPSK", "4PSK": "QPSK", "CPFSK": "2FSK", "PCM": "Barker"},
    **{"QAM16": "16QAM", "QAM64": "64QAM", "AM-DSB": "AM", "AM-SSB": "SSB", "GMSK": "GFSK"},
    **{"AM-DSB-WC": "AM", "AM-DSB-SC": "DSB", "AM-SSB-SC": "SSB"},
}


def canonical(label: str) -> str:
    return ALIASES.get(label, label)


def family_of(label: str) -> str:
    """A label of no listed family is a family of its own."""
    return "qam" if label == UNLISTED_QAM else FAMILY_OF.get(canonical(label), label)
