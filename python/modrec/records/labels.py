"""The names of modes and families."""

UNKNOWN = "unknown"
NOISE = "noise"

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
