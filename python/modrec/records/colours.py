"""One colour for each family, on a dark waterfall. Nine are Paul Tol's light scheme, which suits colour-blind eyes."""

from modrec.records.labels import FAMILIES, UNKNOWN

_LIGHT = ("#EEDD88", "#44BB99", "#77AADD", "#FFAABB", "#99DDFF", "#BBCC33", "#EE8866", "#AAAA00", "#CCAAEE", "#DDDDDD")
_OF_FAMILY = dict(zip(FAMILIES, _LIGHT, strict=True))


def colours_of(label: str, family: str) -> tuple[str, str]:
    """Return the colour of a box, and of text on it. An unknown alone has white text on a strong colour."""
    return ("#E00040", "#FFFFFF") if label == UNKNOWN else (_OF_FAMILY.get(family, "#FFFFFF"), "#000000")
