"""Two ways to get a batch's gradients: as usual, or by replaying CUDA graphs."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

_WARM_UP_STEPS = 3


class Gradients:
    """Leaves the gradients of a batch's loss in the model's parameters, and returns the loss."""

    def __init__(self, model: nn.Module, bfloat16: bool) -> None:
        self._model, self._bfloat16 = model, bfloat16

    def _outputs(self, inputs: Sequence[Tensor], cached: bool = True) -> Tensor:
        with torch.autocast(inputs[0].device.type, torch.bfloat16, self._bfloat16, cache_enabled=cached):
            return self._model(*inputs)

    def __call__(self, inputs: Sequence[Tensor], loss: Callable[[Tensor], Tensor]) -> Tensor:
        value = loss(self._outputs(inputs))
        self._model.zero_grad()  # a frozen parameter then has no gradient, and Adam's momentum leaves it alone
        value.backward()
        return value.detach()


class ReplayedGradients(Gradients):
    """A deep network on small inputs waits for the launch of each kernel; a graph launches them all at once.

    The model must do the same work on every batch. The loss runs between the two graphs, and is free of that rule.
    """

    _inputs: Sequence[Tensor] = ()

    def _capture(self, inputs: Sequence[Tensor]) -> None:
        self._inputs = [values.clone() for values in inputs]
        buffers = [(buffer, buffer.clone()) for buffer in self._model.buffers()]
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP_STEPS):
                self._outputs(self._inputs, cached=False).sum().backward()
        torch.cuda.current_stream().wait_stream(stream)
        for buffer, before in buffers:
            buffer.copy_(before)

        self._model.zero_grad()  # so that each replay overwrites the gradients, and does not add to them
        self._forward, self._backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._forward, stream=stream):
            outputs = self._outputs(self._inputs, cached=False)
        self._result, self._slopes = outputs.detach(), torch.zeros_like(outputs)
        with torch.cuda.graph(self._backward, self._forward.pool(), stream):
            outputs.backward(self._slopes)

    def __call__(self, inputs: Sequence[Tensor], loss: Callable[[Tensor], Tensor]) -> Tensor:
        if not self._inputs:
            self._capture(inputs)
        for kept, values in zip(self._inputs, inputs, strict=True):
            kept.copy_(values)
        self._forward.replay()
        value = loss(outputs := self._result.clone().requires_grad_())
        self._slopes.copy_(torch.autograd.grad(value, outputs)[0])
        self._backward.replay()
        return value.detach()
