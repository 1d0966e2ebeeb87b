"""Finds every signal in one window.

What lasts is read from the steady spectrum. Then the patches that rise above it are taken strongest first: each one
that no known signal explains is resolved into a band and its bursts.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from modrec.frontend.activity import Activity, find_activity
from modrec.frontend.band import Band, wrap
from modrec.frontend.grouping import Group, Grouper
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
        spectrum = Spectrum(spectrograms.steady(size), spectrograms.steady_averages(size), self._noise_test(spectrograms.start, spectrograms.stop))
        kinship = Kinship(self._history, spectrograms.start, spectrograms.stop)
        for group in Grouper(spectrum, kinship).all_groups():
            self._add_steady(group)

        tried: list[Patch] = []
        for patch in find_patches(spectrograms):
            if len(tried) >= _MAX_FRUITLESS or patch.stop <= self._fresh - 4 * patch.fft_size:
                continue
            if not (self._explained(patch) or any(_repeats(patch, other) for other in tried) or self._resolve(patch)):
                tried.append(patch)

        # A steady trace may turn out to be the splatter of bursts that were found after it.
        bursts = [found for found in self._found if not found.steady]
        self._found = [found for found in self._found if not (found.steady and self._haunts(found, bursts))]

        for shelf in sorted(spectrum.shelves, key=lambda shelf: shelf.extent.width):
            if shelf.density > 30 * spectrograms.least:
                self._offer(shelf, spectrograms.start, spectrograms.stop, True)
        return self._found

    def _add_steady(self, group: Group) -> None:
        spectrograms = self._spectrograms
        found = Found(group, find_activity(spectrograms, group, self._longest_gap, True), True)
        if not found.activity.spans or any(old.swallows(found) for old in self._found):
            return
        if found.activity.keyed:
            # It is absent from some slices of the steady spectrum, which distorts it. Look at its longest burst.
            start, stop = max(found.activity.spans, key=lambda span: span[1] - span[0])
            grouper = Grouper(self._spectrum(start, stop, group.band, relative=False), Kinship(self._history, start, stop))
            if seed := next((part for part in grouper.free if part.core.overlap(group.band)), None):
                group = grouper.grow(seed)
                found = Found(group, find_activity(spectrograms, group, self._longest_gap, True), True)
        if found.activity.spans and not any(old.swallows(found) for old in self._found):
            self._found = [old for old in self._found if not found.swallows(old)]
            self._admit(found)

    def _offer(self, shelf: Shelf, start: int, stop: int, steady: bool) -> bool:
        """Add a shelf as a signal, unless it is only the ground that other signals stand on."""
        power = shelf.density * shelf.extent.width
        standing = sum(
            found.group.power * found.covers(start, stop)
            for found in self._found
            if shelf.extent.holds(found.group.core.centre)
            and found.steady <= steady
            and not (found.group.is_line and found.steady)
            and (found.fills or found.group.density > 2 * shelf.density)
        )
        if standing > 0.7 * power:
            return False
        group = Group(*[shelf.extent] * 3, power, shelf.floor or shelf.density / 3, shelf.density, False)
        self._found.append(Found(group, Activity([(start, stop)], int(48 / shelf.extent.width), False), steady, True))
        return True

    def _admit(self, new: Found) -> bool:
        """Add a signal unless it is the mirror image, harmonic or splatter of a stronger one."""
        if not new.activity.spans or new.group.density < 10 * self._spectrograms.least:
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
        spectrograms, band = self._spectrograms, weak.core
        size = spectrograms.quickest_size(max(band.width, band.distance(strong.group.core) / 2))
        pad = max((stop - start) // 4, 8 * size)
        lead, follower = (spectrograms.profile(size, b, start - pad, stop + pad) for b in (strong.group.core, band))
        if len(lead) < 12 or lead.std() < 0.35 * lead.mean():
            return False
        for rows in (1, 8, 64):
            count = len(lead) // rows
            if count >= 12 and (count < 20000 or rows == 64):
                a, b = (profile[: count * rows].reshape(count, rows).mean(1, dtype=float) for profile in (lead, follower))
                tied = correlation(a, b)
                if tied > max(0.75, 1 - count / 150):
                    return True
                explained = tied * b.std() / (a.std() + 1e-300) * a.mean() * len(band.bins(size)) / size
                if tied > 0.1 and explained > 0.4 * weak.power and tied > 5 * scatter_of(a, b):
                    return True
        return False

    def _explained(self, patch: Patch) -> bool:
        """Tell whether a signal already found accounts for a patch."""
        power = patch.energy / (patch.stop - patch.start)
        slack = 4 / patch.fft_size
        for found in self._found:
            group = found.group
            if found.fills and (patch.peak is not None and patch.band.width < 0.5 * group.band.width):
                continue
            near = patch.peak is None or abs(wrap(patch.peak - group.band.centre)) < 0.75 * group.band.width + slack
            pad = 4 * patch.fft_size if patch.peak is not None else 0
            if not near and not (found.activity.keyed and group.power > 6 * power):
                continue
            if not (share := found.covers(patch.start - pad, patch.stop + pad)):
                continue
            if not near:
                assert patch.peak is not None
                splatter = group.reach.holds(patch.peak) and (patch.stop - patch.start) * patch.band.width < 100
                if share > 0.3 and (splatter or any(ghost.holds(patch.peak) for ghost in found.ghosts)):
                    return True
            elif found.activity.keyed or not found.steady:
                duty = found.duration / (self._spectrograms.stop - self._spectrograms.start) if found.steady else 1
                if group.power / duty * share > 0.03 * power and (share > 0.25 or group.power * share > power / 2):
                    return True
            elif patch.peak is not None and self._only_moved(group, patch):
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
        return Spectrum(rows.mean(0), len(rows), self._noise_test(start, stop), self._spectrograms.background(size) if relative else None)

    def _noise_test(self, start: int, stop: int) -> Callable[[Band], bool]:
        return partial(self._spectrograms.is_noise_like, start=start, stop=stop)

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
            resolved = group.core.width * spectrum.size > 6 or spectrum.size >= self._spectrograms.finest_size(last - first, 6)
            if attempt == 3 or (resolved and 0.5 < (last - first) / (stop - start) < 1.6):
                spans = [(first, last)]
                break
            start, stop, about = first, last, about if resolved else group.core
        new = Found(group, Activity(spans, activity.max_gap, True), False)
        return not self._absorbed(new) and self._admit(new)

    def _resolve_wide(self, shelf: Shelf, patch: Patch) -> bool:
        power = shelf.density * shelf.extent.width
        floor = shelf.floor or float(np.median(self._spectrograms.background(patch.fft_size)))
        group = Group(*[shelf.extent] * 3, max(power - floor * shelf.extent.width, power / 10), floor, shelf.density, False)
        activity = find_activity(self._spectrograms, group, self._longest_gap, False)
        spans = [(a, b) for a, b in activity.spans if a < patch.stop and b > patch.start]
        new = Found(group, Activity(spans, activity.max_gap, True), False, True)
        return bool(spans) and not self._absorbed(new) and self._admit(new)

    def _absorbed(self, new: Found) -> bool:
        """Merge a burst into a signal already found, if it is that signal seen again, or its speech sidebands."""
        ((start, stop), *_), band = new.activity.spans, new.group.band
        for old in self._found:
            if not (share := old.covers(start, stop)) or (old.fills and band.width < 0.5 * old.group.band.width):
                continue
            group = old.group
            if old.steady and not old.activity.keyed:
                narrow = group.carrier or group.core
                centred = band.distance(narrow) < 0.2 * band.width and narrow.width < 0.6 * band.width
                sideband = band.gap(group.band) < 0.5 * band.width and narrow.width < 0.3 * band.width
                if sideband and not centred and group.power > new.group.power:
                    width = 2 * band.distance(narrow) + band.width
                    centred = Kinship(self._history, start, stop).sideband_power(narrow, width) > 0.3 * new.group.power
                if centred and group.power > 0.4 * new.group.power:
                    half = band.distance(narrow) + band.width / 2
                    group.band = group.band.hull(Band(narrow.centre, min(2 * half, 1)))
                    group.reach, group.is_line, group.carrier = group.reach.hull(group.band), False, narrow
                    return True
            elif band.overlap(group.band) > 0.5 * min(band.width, group.band.width):
                alike = band.likeness(group.band) > 0.35 and group.power > 0.02 * new.group.power
                if alike and share > 0.3 and not old.steady:
                    others = [span for span in old.activity.spans if span[1] <= start or span[0] >= stop]
                    joined = [span for span in old.activity.spans if span not in others] + [(start, stop)]
                    whole = min(a for a, _ in joined), max(b for _, b in joined)
                    old.activity = Activity(sorted([*others, whole]), old.activity.max_gap, True)
                    return True
                if share > 0.7 and (alike or (group.power > new.group.power and group.reach.overlap(band) > 0.5 * band.width)):
                    return True
            brief = (stop - start) * new.group.core.width < 30
            if brief and group.power > 8 * new.group.power and band.gap(group.reach) < band.width:
                return True
        return False


def _repeats(patch: Patch, other: Patch) -> bool:
    """Tell whether two patches are one thing at two resolutions."""
    shared = min(patch.stop, other.stop) - max(patch.start, other.start)
    longer = max(patch.stop - patch.start, other.stop - other.start)
    return shared > 0.5 * longer and patch.band.likeness(other.band) > 0.3
