"""Finds every signal in one window.

What lasts is read from the steady spectrum. Then the patches that rise above it are taken strongest first: each one
that no known signal explains is resolved into a band and its bursts.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from modrec.frontend.activity import Activity, find_activity
from modrec.frontend.band import Band, wrap
from modrec.frontend.grouping import CLIPPING_ORDERS, Group, Grouper
from modrec.frontend.history import History
from modrec.frontend.kinship import Kinship, correlation, scatter_of
from modrec.frontend.patches import Patch, find_patches
from modrec.frontend.peaks import Shelf, Spectrum
from modrec.frontend.spectrograms import MIN_ROWS, Spectrograms

_MAX_FRUITLESS = 48  # patches a window that may be resolved to no end


@dataclass(eq=False)
class Found:
    """A signal in the window. One that `fills` a shelf of the spectrum is most often just noise."""

    group: Group
    activity: Activity
    steady: bool
    fills: bool = False
    may_be_floor: bool = False  # it could be a receiver's passband, with bursts to be found on it
    busy: bool = False  # the bursts that cross it are probably its own
    ghosts: list[Band] = field(default_factory=list)

    def covers(self, start: int, stop: int) -> float:
        """Return the share of a span in which it is on."""
        return sum(max(min(b, stop) - max(a, start), 0) for a, b in self.activity.spans) / (stop - start)

    def swallows(self, other: "Found") -> bool:
        """Tell whether `other` is this keyed signal, or a piece of it."""
        if not self.activity.keyed or other.group.power > 1.5 * self.group.power:
            return False
        inside = self.group.band.overlap(other.group.core) > 0.6 * other.group.core.width
        return inside and sum(self.covers(a, b) * (b - a) for a, b in other.activity.spans) > 0.6 * other.duration

    @property
    def duration(self) -> int:
        return sum(stop - start for start, stop in self.activity.spans)


class Detector:
    """One pass over one window. Bursts that ended before `fresh` were dealt with in the window before."""

    def __init__(self, spectrograms: Spectrograms, history: History, fresh: int, longest_gap: int) -> None:
        self._spectrograms, self._history, self._fresh, self._longest_gap = spectrograms, history, fresh, longest_gap
        self._found: list[Found] = []

    def run(self) -> list[Found]:
        spectrograms = self._spectrograms
        if spectrograms.least <= 1e-34:
            return []
        size = spectrograms.finest_size(spectrograms.stop - spectrograms.start, MIN_ROWS)
        spectrum = Spectrum(
            spectrograms.steady(size),
            spectrograms.steady_averages(size),
            self._noise_test(spectrograms.start, spectrograms.stop),
        )
        kinship = Kinship(self._history, spectrograms.start, spectrograms.stop)
        for group in Grouper(spectrum, kinship).all_groups():
            self._add_steady(group, float(spectrum.density.mean()))

        tried: list[Patch] = []
        for patch in find_patches(spectrograms):
            if len(tried) >= _MAX_FRUITLESS or patch.stop <= self._fresh - 4 * patch.fft_size:
                continue
            if not (self._explained(patch) or any(_repeats(patch, other) for other in tried) or self._resolve(patch)):
                tried.append(patch)

        # A steady trace may turn out to be the splatter of bursts that were found after it.
        bursts = [found for found in self._found if not found.steady]
        self._found = [found for found in self._found if not (found.steady and self._haunts(found, bursts))]

        shelves = sorted(spectrum.shelves, key=lambda shelf: shelf.extent.width)
        if not shelves or shelves[-1].extent.width < 0.7:
            shelves.append(Shelf(Band(0.0, 1.0), float(np.median(spectrum.density)), None))
        for shelf in shelves:
            if shelf.density > 30 * spectrograms.least:
                self._offer(shelf, spectrograms.start, spectrograms.stop)
        return self._found

    def _add_steady(self, group: Group, total_power: float) -> None:
        spectrograms = self._spectrograms
        found = Found(group, find_activity(spectrograms, group, self._longest_gap, True), True)
        if not found.activity.spans or any(old.swallows(found) for old in self._found):
            return
        if found.activity.keyed:
            # It is absent from some slices of the steady spectrum, which distorts it. Look at its longest burst.
            start, stop = max(found.activity.spans, key=lambda span: span[1] - span[0])
            grouper = Grouper(
                self._spectrum(start, stop, group.band, relative=False), Kinship(self._history, start, stop)
            )
            if seed := next((part for part in grouper.free if part.core.overlap(group.band)), None):
                closer = grouper.grow(seed)
                if closer.power > 0.7 * group.power:
                    found = Found(closer, find_activity(spectrograms, closer, self._longest_gap, True), True)
        elif group.core.width > 0.3 or group.power > 0.7 * total_power:
            found.may_be_floor = not (group.is_line or group.carrier) and spectrograms.is_noise_like(
                group.core, spectrograms.start, spectrograms.stop
            )
        if found.activity.spans and not any(old.swallows(found) for old in self._found):
            self._found = [old for old in self._found if not found.swallows(old)]
            self._admit(found)

    def _offer(self, shelf: Shelf, start: int, stop: int) -> None:
        """Add a shelf as a signal, unless it is only the ground that other signals stand on."""
        power = shelf.density * shelf.extent.width
        inside = [found for found in self._found if shelf.extent.holds(found.group.core.centre)]
        # A shelf that is covered in wide bursts is more likely one busy signal, such as a cellular downlink.
        wide = [
            found
            for found in inside
            if found.activity.keyed
            and found.group.band.width > 0.15 * shelf.extent.width
            and found.group.density < 30 * shelf.density
        ]
        busy = shelf.extent.width > 0.5 and sum(len(found.activity.spans) for found in wide) >= max(
            10, (stop - start) / 20_000
        )
        if busy:
            inside = [found for found in inside if found not in wide]
            power += sum(found.group.power * found.covers(start, stop) for found in wide)
        standing = sum(
            found.group.power * found.covers(start, stop)
            for found in inside
            if not (found.group.is_line and found.steady) and (found.fills or found.group.density > 2 * shelf.density)
        )
        if standing > 0.7 * power:
            return
        group = Group(*[shelf.extent] * 3, power, shelf.floor or shelf.density / 3, shelf.density, False)
        self._found.append(
            Found(group, Activity([(start, stop)], int(48 / shelf.extent.width), False), True, True, busy=busy)
        )

    def _admit(self, new: Found) -> bool:
        """Add a signal unless it is the mirror image, harmonic or splatter of a stronger one."""
        if not new.activity.spans or new.group.density < 30 * self._spectrograms.least:
            return False
        if self._haunts(new, self._found):
            return False
        self._found.append(new)
        return True

    def _haunts(self, weak: Found, others: list[Found]) -> bool:
        """Tell whether a signal is the ghost of one of `others`, and note it there."""
        spans, core = weak.activity.spans, weak.group.core
        start, stop = max(spans, key=lambda span: span[1] - span[0])
        mirrored = Band(-core.centre, core.width)
        for strong in others:
            if strong.group.power < 6 * weak.group.power or strong.fills or strong.covers(start, stop) < 0.3:
                continue
            opposite = mirrored.overlap(strong.group.band) > 0.5 * core.width and core.gap(mirrored) > 0
            if (opposite and Kinship(self._history, start, stop).is_mirror(core)) or self._follows(
                strong, weak.group, spans[0][0], spans[-1][1]
            ):
                strong.ghosts.append(weak.group.reach)
                return True
        return False

    def _follows(self, strong: Found, weak: Group, start: int, stop: int) -> bool:
        """Tell whether a group's power comes and goes with a keyed signal's."""
        spectrograms, band, source = self._spectrograms, weak.core, strong.group
        # Two transmitters may start and stop together by chance, so that counts only where a ghost could be.
        harmonic = any(
            band.holds(order * source.core.centre)
            or Band(order * source.core.centre, source.core.width).holds(band.centre)
            for order in (3, *CLIPPING_ORDERS)
        )
        harmonic &= band.width > 0.5 * source.core.width
        if harmonic or weak.reach.gap(source.reach) <= 0 or weak.power < 1e-3 * source.power:
            slack = (stop - start) // 100 + 4 * max(
                spectrograms.quickest_size(group.core.width) for group in (weak, source)
            )
            edges = [edge for span in strong.activity.spans for edge in span]
            seen = [edge for edge in (start, stop) if spectrograms.start < edge < spectrograms.stop]
            together = all(min(abs(edge - other) for other in edges) < slack for edge in seen)
            if seen and together and slack < (stop - start) / 4 and strong.covers(start, stop) > 0.9:
                return True
        if not strong.activity.keyed:
            return False
        size = spectrograms.quickest_size(max(band.width, band.distance(source.core) / 4))
        pad = max((stop - start) // 4, 8 * size)
        lead, follower = (spectrograms.profile(size, b, start - pad, stop + pad) for b in (source.core, band))
        for rows in (1, 8, 64):
            count = len(lead) // rows
            if count >= 24 and (count < 20000 or rows == 64):
                a, b = (
                    profile[: count * rows].reshape(count, rows).mean(1, dtype=float) for profile in (lead, follower)
                )
                tied = correlation(a, b)
                if tied < 0.1 or a.std() < 0.35 * a.mean() or np.count_nonzero(np.diff(a > a.mean() / 2)) < 8:
                    continue
                explained = tied * b.std() / a.std() * a.mean() * len(band.bins(size)) / size
                if explained > 0.4 * weak.power and (tied > 0.85 or tied > (3 if harmonic else 5) * scatter_of(a, b)):
                    return True
        return False

    def _explained(self, patch: Patch) -> bool:
        """Tell whether a signal already found accounts for a patch."""
        power = patch.energy / (patch.stop - patch.start)
        slack, pad = 4 / patch.fft_size, 4 * patch.fft_size * (patch.peak is not None)
        for found in self._found:
            group, peak = found.group, patch.peak
            if found.fills and peak is not None and patch.band.width < 0.5 * group.band.width:
                continue
            near = peak is None or abs(wrap(peak - group.band.centre)) < 0.6 * group.band.width + slack
            if not near and not (found.activity.keyed and group.power > 6 * power):
                continue
            if not (share := found.covers(patch.start - pad, patch.stop + pad)):
                continue
            if peak is not None and not near:
                splatter = group.reach.holds(peak) and (patch.stop - patch.start) * patch.band.width < 100
                if share > 0.3 and (splatter or any(ghost.holds(peak) for ghost in found.ghosts)):
                    return True
            elif found.may_be_floor:
                if peak is not None and self._only_moved(group, patch):
                    return True
            elif group.power * share > 0.05 * power and (share > 0.25 or group.power * share > power / 2):
                # What is much wider than a carrier may be its speech, which has to be seen to widen the band.
                keyed = found.activity.keyed and not group.is_line
                if keyed or (peak is not None and patch.band.width < 1.5 * group.band.width + 4 * slack):
                    return True
        return False

    def _only_moved(self, group: Group, patch: Patch) -> bool:
        """Tell whether a patch's energy went missing elsewhere in a lasting signal, as when FM swings."""
        size, band = patch.fft_size, group.band.hull(patch.band)
        if patch.band.width > 1.5 * group.band.width + 8 / size:
            return False
        rows = self._spectrograms.profile(size, band, patch.start, patch.stop)
        usual = float(self._spectrograms.steady(size)[band.bins(size)].mean())
        expected = patch.energy / (patch.stop - patch.start) / band.width
        scatter = usual * np.sqrt(2 / (len(rows) * band.width * size))
        return bool(rows.mean() - usual < 0.5 * expected and expected > 2.5 * scatter)

    def _spectrum(self, start: int, stop: int, about: Band, relative: bool = True) -> Spectrum:
        """Return a span's spectrum, no finer than `about` needs: finer bins only break a signal into lines."""
        size = min(self._spectrograms.finest_size(stop - start, 6), self._spectrograms.quickest_size(about.width / 14))
        rows = self._spectrograms.rows(size, start, stop)
        return Spectrum(
            rows.mean(0),
            len(rows),
            self._noise_test(start, stop),
            self._spectrograms.background(size) if relative else None,
        )

    def _noise_test(self, start: int, stop: int) -> Callable[[Band, Band, float], bool]:
        kinship = Kinship(self._history, start, stop)

        def is_noise(peak: Band, shelf: Band, density: float) -> bool:
            if not self._spectrograms.is_noise_like(shelf, start, stop):
                return False
            centred = peak.width < 0.2 * shelf.width and peak.distance(shelf) < 0.1 * shelf.width
            if centred and kinship.sideband_power(peak, peak.width, shelf.width / 2) > 0.2 * density * shelf.width:
                return False
            return shelf.width > 0.8 or not kinship.is_body_of(peak, shelf)

        return is_noise

    def _resolve(self, patch: Patch) -> bool:
        """Find the signal behind a patch, and tell whether it was a new one."""
        start, stop, about = patch.start, patch.stop, patch.band
        for attempt in range(4):
            spectrum = self._spectrum(start, stop, about)
            grouper = Grouper(spectrum, Kinship(self._history, start, stop, (patch.start + patch.stop) // 2))
            near = Band(patch.peak, 10 / min(patch.fft_size, spectrum.size)) if patch.peak is not None else patch.band
            seed = next((part for part in grouper.free if part.extent.gap(near) < 0), None)
            if patch.peak is None:
                # The whole band rose: by a signal that fills it, unless most of the rise is in one peak.
                shelf = max(spectrum.shelves, key=lambda shelf: shelf.density * shelf.extent.width, default=None)
                if shelf and (seed is None or seed.power < 0.5 * shelf.density * shelf.extent.width):
                    return self._resolve_wide(shelf, patch)
            if seed is None:
                return False
            group = grouper.grow(seed)
            activity = find_activity(self._spectrograms, group, self._longest_gap, False)
            spans = [(a, b) for a, b in activity.spans if a < stop and b > start and b > patch.start and a < patch.stop]
            if not spans:
                return False
            # A single pulse, or a span that is mostly silence, gives a poor spectrum: look again at the whole burst.
            first, last = max(spans, key=lambda span: span[1] - span[0])
            resolved = group.core.width * spectrum.size > 6 or spectrum.size >= self._spectrograms.finest_size(
                last - first, 6
            )
            if attempt == 3 or (resolved and 0.5 < (last - first) / (stop - start) < 1.6):
                spans = [(first, last)]
                break
            start, stop, about = first, last, about if resolved else group.core
        if group.core.width * spectrum.size < 6 and any(
            old.steady
            and not old.may_be_floor
            and group.core.holds(old.group.core.centre)
            and old.group.power > 0.05 * group.power
            for old in self._found
        ):
            return False  # too brief to be told from a lasting signal in the same few bins
        new = Found(group, Activity(spans, activity.max_gap, True), False)
        return not self._absorbed(new) and self._admit(new)

    def _resolve_wide(self, shelf: Shelf, patch: Patch) -> bool:
        power = shelf.density * shelf.extent.width
        floor = shelf.floor or float(np.median(self._spectrograms.background(patch.fft_size)))
        group = Group(
            *[shelf.extent] * 3, max(power - floor * shelf.extent.width, power / 10), floor, shelf.density, False
        )
        activity = find_activity(self._spectrograms, group, self._longest_gap, False)
        spans = [(a, b) for a, b in activity.spans if a < patch.stop and b > patch.start]
        new = Found(group, Activity(spans, activity.max_gap, True), False, True)
        return bool(spans) and not self._absorbed(new) and self._admit(new)

    def _absorbed(self, new: Found) -> bool:
        """Merge a burst into a signal already found, if it is that signal seen again, or its speech."""
        ((start, stop), *_), band = new.activity.spans, new.group.band
        for old in self._found:
            group = old.group
            if band.gap(group.reach) > band.width or (old.fills and band.width < 0.5 * group.band.width):
                continue
            if self._is_speech_of(old, new) or self._is_speech_of(new, old):
                self._join_speech(old, new)
                return True
            if not (share := old.covers(start, stop)):
                continue
            if (
                not old.fills
                and share > 0.5
                and band.holds(group.core.centre)
                and group.power > 0.4 * new.group.power
                and band.width > 2 * group.core.width
            ):
                return True  # the same signal, seen through a shorter transform or from its splatter
            if not old.may_be_floor and band.overlap(group.band) > 0.5 * min(band.width, group.band.width):
                alike = band.likeness(group.band) > 0.25 and group.power > 0.02 * new.group.power
                if alike and share > 0.3 and not old.steady:
                    if (
                        band.width > group.band.width
                        and new.group.power * (stop - start) > 1.2 * group.power * old.duration
                    ):
                        old.group = new.group
                    others = [span for span in old.activity.spans if span[1] <= start or span[0] >= stop]
                    joined = [span for span in old.activity.spans if span not in others] + [(start, stop)]
                    whole = min(a for a, _ in joined), max(b for _, b in joined)
                    old.activity = Activity(sorted([*others, whole]), old.activity.max_gap, True)
                    return True
                inside = group.reach.overlap(band) > 0.5 * band.width
                if share > 0.7 and group.power > new.group.power * (0.25 if alike else 1) and (alike or inside):
                    return True
            brief = (stop - start) * new.group.core.width < 30
            if brief and group.power > 8 * new.group.power and not old.may_be_floor:
                return True
        return False

    def _is_speech_of(self, carrier: Found, speech: Found) -> bool:
        """Tell whether a burst is the modulation of a carrier: beside it for AM, in its place for FM."""
        if carrier.fills or speech.fills or carrier.group.power < 0.25 * speech.group.power:
            return False
        (start, stop), band = speech.activity.spans[0], speech.group.band
        line, slack = carrier.group.carrier or carrier.group.core, int(100 / band.width)
        if line.width > 0.2 * band.width or not carrier.covers(start - slack, stop + slack):
            return False
        if carrier.covers(start, stop) < 0.9:
            return band.distance(line) < 0.2 * band.width and carrier.group.power < 4 * speech.group.power
        if band.distance(line) < 0.2 * band.width:
            return True
        outer = band.distance(line) + band.width / 2
        coherent = Kinship(self._history, start, stop).sideband_power(line, max(outer - band.width, line.width), outer)
        return coherent > 0.3 * speech.group.power

    def _join_speech(self, old: Found, new: Found) -> None:
        narrow, wide = sorted((old.group, new.group), key=lambda group: (group.carrier or group.core).width)
        line = narrow.carrier or narrow.core
        band = Band(line.centre, min(2 * wide.band.distance(line) + wide.band.width, 1)).hull(narrow.band)
        core = narrow.core.hull(wide.core) if wide.power > 0.1 * narrow.power else narrow.core
        power = max(narrow.power, wide.power)
        old.group = Group(
            core, band, narrow.reach.hull(band), power, min(narrow.floor, wide.floor), power / core.width, False, line
        )
        old.steady |= new.steady
        activity = find_activity(self._spectrograms, old.group, self._longest_gap, True)
        spans = [span for span in activity.spans if old.covers(*span) or new.covers(*span)]
        old.activity = Activity(spans or old.activity.spans, activity.max_gap, activity.keyed)


def _repeats(patch: Patch, other: Patch) -> bool:
    """Tell whether two patches are one thing at two resolutions."""
    shared = min(patch.stop, other.stop) - max(patch.start, other.start)
    longer = max(patch.stop - patch.start, other.stop - other.start)
    return shared > 0.5 * longer and patch.band.likeness(other.band) > 0.3
