"""Runs a source through the classifier block to the end."""

from typing import Any

from gnuradio import blocks, gr
from modrec.blocks.classifier import modulation_classifier
from modrec.blocks.messages import RESULTS_PORT, from_message
from modrec.records.result import Result


def run_to_end(classifier: modulation_classifier, *chain: Any) -> list[Result]:
    """Connect a chain of blocks to the classifier, and return its results, or raise what ended it early."""
    graph, store = gr.top_block(), blocks.message_debug()
    graph.connect(*chain, classifier)
    graph.msg_connect(classifier, RESULTS_PORT, store, "store")
    graph.run()
    if classifier.error:
        raise classifier.error
    return [from_message(store.get_message(number)) for number in range(store.num_messages())]
