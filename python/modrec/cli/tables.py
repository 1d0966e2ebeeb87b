"""Tables for people."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from modrec.evaluation.listing import Kind, Listing
from modrec.io.pipe import Pipe
from modrec.io.recording import Recording
from modrec.records.labels import UNKNOWN
from modrec.records.result import Result
from modrec.records.truth import Truth
from modrec.records.units import figure_of, with_prefix

if TYPE_CHECKING:
    from modrec.learner.keeping import Signal
    from modrec.models.store import Line

_TEXT_COLUMNS = ("", "Mode", "Sent", "Heard", "Label", "Kind", "Model", "Change")


def print_table(headers: list[str], rows: list[list[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(header, justify="left" if header in _TEXT_COLUMNS else "right", no_wrap=True)
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=200).print(table)  # a narrow terminal may wrap a row, but no figure is cut short


def _name(result: Result) -> str:
    sure_of_family = result.label == UNKNOWN and result.family != UNKNOWN and result.family_confidence > 0.8
    return f"{result.label} ({result.family})" if sure_of_family else result.label


def print_summary(file: str, recording: Recording | Pipe, listing: Listing) -> None:
    rate, centre = recording.tuning.sample_rate_hz, recording.tuning.center_freq_hz

    def seconds(samples: int) -> str:
        return (
            str(samples)
            if not rate
            else f"{samples / rate:.2f} s"
            if samples >= rate / 10
            else f"{1e3 * samples / rate:.3g} ms"
        )

    if rate:
        place = f", centred on {with_prefix(centre, digits=9)}" if centre else ""
        print(f"{file}: {seconds(recording.num_samples)} at {with_prefix(rate, 'S/s', 6)}{place}")
    else:
        print(f"{file}: {recording.num_samples} samples. Without --rate, figures are in samples and cycles a sample.")
    rows = []
    for row in listing.rows:
        result, tracks, tuning = row.result, row.tracks, recording.tuning
        # A hopper's channels take turns, and tones are on together.
        num_samples = (sum if row.kind is Kind.HOPPER else max)([track.num_samples for track in tracks])
        num_bursts = "" if row.kind is Kind.FAINT_TONES else str(sum(track.num_bursts for track in tracks))
        width, symbol_rate = figure_of(result.bandwidth_hz, tuning), figure_of(result.symbol_rate_hz, tuning, "Bd")
        figures = f"{result.confidence:.0%}", width, f"{result.snr_db:.0f} dB", symbol_rate
        timing = seconds(min(track.start for track in tracks)), seconds(num_samples), num_bursts
        rows.append([row.place(tuning), _name(result) + row.note, *figures, *timing])
    if rows:
        print_table(["Frequency", "Mode", "Sure", "Width", "SNR", "Symbols", "From", "On for", "Bursts"], rows)
    else:
        print("No signal found.")
    if any(row.kind is not Kind.TRACK for row in listing.rows):
        print("--all lists each channel and tone.")
    print()


def print_comparison(pairs: list[tuple[Truth, Result | None]], rate_hz: float) -> None:
    def figures(signal: Truth | Result) -> list[str]:
        return [f"{signal.freq_offset_hz / 1e3:+.1f}", f"{signal.bandwidth_hz / 1e3:.1f}", f"{signal.snr_db:.0f}"]

    rows = []
    for truth, result in pairs:
        heard = [_name(result), f"{result.confidence:.0%}", *figures(result)] if result else ["nothing"]
        rows.append(
            [
                f"{truth.sample_start / rate_hz:.1f}-{truth.sample_stop / rate_hz:.1f}",
                truth.label,
                *figures(truth),
                *heard,
            ]
        )
    print_table(["On, s", "Sent", "At, kHz", "Width", "SNR", "Heard", "Sure", "At, kHz", "Width", "SNR"], rows)
    print(f"heard {sum(bool(result and result.label == truth.label) for truth, result in pairs)} of {len(pairs)}")


def print_signals(signals: "list[Signal]") -> None:
    from modrec.learner.taking import described

    for number, signal in enumerate(signals, 1):
        print(f"{number:3}  {described(signal.result, signal.tuning, len(signal.spots))}")
    if not signals:
        print("No signal yet.")


def print_transmitters(found: list[dict[str, Any]]) -> None:
    rows = [
        [
            *(
                with_prefix(own["freq_hz"], digits=7),
                own["label"],
                f"{own['confidence']:.0%}",
                with_prefix(own["bandwidth_hz"]),
            ),
            *(
                f"{own['power_dbfs']:.0f} dBFS",
                f"{own['snr_db']:.0f} dB",
                own["first_heard"][11:19],
                own["last_heard"][11:19],
            ),
            f"{own['share_on']:.0%}",
        ]
        for own in found
    ]
    if rows:
        print_table(["Frequency", "Mode", "Sure", "Width", "Level", "SNR", "First, UTC", "Last, UTC", "On"], rows)
    else:
        print("No transmitter found.")


def print_line(line: "Line") -> None:
    from modrec.learner.ledger import Ledger

    current, counts = line.current(), Counter(about.label for about in Ledger(line).active().values())
    lessons = line.bundle().manifest.lessons if current else None
    print(f"{line.base.manifest.version}, for {line.base.manifest.form}{'' if counts else ': nothing is taught'}")
    if counts:
        kinds = lessons.kinds if lessons else {}
        print_table(
            ["Label", "Kind", "Captures"],
            [[label, kinds.get(label, "not yet learnt"), str(count)] for label, count in counts.items()],
        )
    rows = []
    for manifest in (line.bundle(number).manifest for number in line.numbers()):
        if own := manifest.lessons:
            rows.append(
                [f"{'* ' if own.number == current else ''}{own.number}", manifest.version, own.time, own.change]
            )
    if rows:
        print()
        print_table(["Version", "Model", "Made", "Change"], rows)
    print()
