"""What `modrec classify` prints."""

import json
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from modrec.cli.progress import progress_bar
from modrec.cli.tables import print_summary
from modrec.evaluation.summary import Summary
from modrec.io.opening import open_recording
from modrec.io.recording import Recording
from modrec.records.errors import ModrecError

if TYPE_CHECKING:
    from modrec.inference.model import Model


def classify_files(
    files: list[str],
    sample_format: str | None,
    rate_hz: float | None,
    center_hz: float | None,
    model_path: str | None,
    device: str,
    as_json: bool,
) -> bool:
    """Print each file's results or what is wrong with it, and tell whether all could be read."""

    @cache
    def model() -> "Model":
        from modrec.inference.model import Model

        loaded = Model(model_path, device)
        print(f"modrec: {loaded}", file=sys.stderr)
        return loaded

    failures = []

    def fail(file: str, error: Exception) -> None:
        print(f"modrec: {file}: {error}", file=sys.stderr)
        failures.append(file)

    for file in files:
        try:
            recording = open_recording(file, sample_format, rate_hz, center_hz)
        except ModrecError as error:
            fail(file, error)
            continue
        loaded = model()
        try:
            _classify(file, recording, loaded, as_json)
        except BrokenPipeError:
            raise
        except (ModrecError, OSError) as error:
            fail(file, error)
    return not failures


def _classify(file: str, recording: Recording, model: "Model", as_json: bool) -> None:
    from modrec.inference.api import stream_results

    summary = Summary()
    with progress_bar(Path(file).name, hidden=as_json and sys.stdout.isatty()) as show:
        for result in stream_results(recording, model, lambda done: show(done / recording.num_samples)):
            if as_json:
                print(json.dumps({"file": file, **result.as_dict()}), flush=True)
            else:
                summary.add(result)
    if not as_json:
        print_summary(file, recording, summary)
