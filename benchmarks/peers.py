"""Races our networks against three published ones on the two papers' datasets, after training them all alike.

A peer is timed bare: on frames that lie ready in memory, by whichever runtime and batch is fastest for it. Ours are
timed that way too, and also as users run them: through the block on a CPU, which measures each frame and sends a
message for it, and through the engine on a GPU. Training takes about two hours of one core, and is kept for next time.
"""

import argparse
import io
import statistics
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import torch

import modrec
from modrec.datasets.opening import open_dataset
from modrec.evaluation.datasets import predict
from modrec.models.export import onnx_session
from modrec.training.loop import outputs_of
from peer_networks import PEERS
from peer_training import Task, trained_model, trained_peer

TEST_SEED, TEST_FRAMES = 200, 100
TASKS = Task("rice", 200, 8, 128, ("rotate", "mirror")), Task("if", 80, 4, 32, ())
OURS = {
    "rice": {"light": {"num_filters": 1, "widths": (16, 32, 32)}, "default": {}},
    "if": {"light": {"aligned": True, "width": 32, "depth": 1}, "default": {"aligned": True}},
}


def exported(network, batch):
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # only this exporter keeps a recurrent layer as one operator
        names = {"input_names": ["x"], "output_names": ["y"], "dynamic_axes": {"x": [0], "y": [0]}}
        torch.onnx.export(network, (batch,), file, dynamo=False, **names)
    return file.getvalue()


def runtimes(network, inputs, onnx, device):
    """Yield each way to run a network on a batch in host memory."""

    def in_torch(batch, dtype):
        with torch.inference_mode(), torch.autocast(device, dtype, enabled=dtype is not None):
            return network(batch.to(device, non_blocking=True)).cpu()

    if device == "cpu":
        session = onnx_session(onnx or exported(network, inputs[:1]))
        yield "ONNX Runtime", lambda batch: session.run(None, {session.get_inputs()[0].name: batch.numpy()})
    network.to(device)
    yield "torch", partial(in_torch, dtype=None)
    yield "torch in 16 bits", partial(in_torch, dtype=torch.bfloat16 if device == "cpu" else torch.float16)


def bare_rate(run, inputs, size, seconds):
    """Return the frames a second of two threads, each with batches of its own."""

    def work(_):
        count = 0
        while time.perf_counter() - began < seconds:
            run(inputs[:size])
            count += size
        return count

    run(inputs[:size])
    began = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(work, range(2))) / (time.perf_counter() - began)


def fastest(network, inputs, device, onnx=None):
    """Return the best way in words, and a function that times it."""
    ways = {
        f"{name}, batch {size}": partial(bare_rate, run, inputs, size)
        for name, run in runtimes(network.eval(), inputs, onnx, device)
        for size in ((4, 16, 64, 256) if device == "cpu" else (512, 2048, 8192))
    }
    best = max(ways, key=lambda way: ways[way](0.3))
    return best, partial(ways[best], 2)


def block_rate(folder, items, repeats=12):
    from gnuradio import blocks, gr
    from gnuradio import modrec as our_blocks

    shape = {"input": "frames", "length": items.shape[1]} if items.ndim == 2 else {"input": "images"}
    source = (blocks.vector_source_c if items.ndim == 2 else blocks.vector_source_f)(items.ravel(), True, items[0].size)
    head, store = blocks.head(items[0].nbytes, repeats * len(items)), blocks.message_debug()
    graph, classifier = gr.top_block(), our_blocks.modulation_classifier(model=str(folder), device="cpu", **shape)
    graph.connect(source, head, classifier)
    graph.msg_connect(classifier, "results", store, "store")
    began = time.perf_counter()
    graph.run()
    assert store.num_messages() == repeats * len(items)
    return store.num_messages() / (time.perf_counter() - began)


def engine_rate(model, items, repeats=12):
    engine, starts, began = modrec.Engine(model=model), items[0].size * np.arange(len(items)), time.perf_counter()
    count = sum(len(engine.push_frames(items, starts)) for _ in range(repeats))
    return count / (time.perf_counter() - began)


def race(task, device, runs):
    test = open_dataset(task.path(TEST_SEED, TEST_FRAMES))
    peers = {name: trained_peer(task, name) for name in PEERS}
    ours = {name: trained_model(task, name, "compact", options) for name, options in OURS[task.name].items()}
    examples, items, rows = test.examples(), test.read(), []
    (inputs,) = examples.inputs.values()
    scores = {name: np.mean(outputs_of(own, examples).argmax(1) == test.targets) for name, own in peers.items()}
    torch.set_num_threads(1)
    for name, network in peers.items():
        rows.append((name, scores[name], *fastest(network, inputs, device)))
    for name, folder in ours.items():
        model = modrec.Model(folder, device, pinned=0)
        answers = predict(model, test)
        score = np.mean(answers.label == answers.expected)
        rows.append((f"ours, {name}", score, *fastest(model.bundle.network(), inputs, device, model.bundle.onnx())))
        rows.append((f"ours, {name}", score, "the engine", partial(engine_rate, model, items)))
        if device == "cpu":
            rows.append((f"ours, {name}", score, "the block", partial(block_rate, folder, items)))
    rates = [statistics.median(own) for own in zip(*([row[3]() for row in rows] for _ in range(runs)), strict=True)]
    print(f"{task.name}: {len(test):,} test {test.form}")
    for (name, score, way, _), rate in zip(rows, rates, strict=True):
        print(f"  {name:14} {score:6.1%} {rate:9,.0f} a second {rate / rates[0]:6.2f} x  by {way}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=OURS, help="one dataset")
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)  # the recurrent peers would otherwise crawl
    for task in TASKS:
        if arguments.only in (None, task.name):
            race(replace(task, device=arguments.device), arguments.device, arguments.runs)
