"""Cuts an ATen graph into programs of Canter's and ops of PyTorch's, and runs them."""

from __future__ import annotations

import operator
import threading
import warnings
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

import canter
from canter.torch._call import Unsupported
from canter.torch._convert import Conversion, is_number, is_view, refusal
from canter.torch._sizes import Sizes, is_symbolic, numbers_of, traced
from canter.torch._tensors import Lent, as_array

# The most sets of sizes for which a graph keeps its programs.
KEPT_PLANS = 64


class FallbackWarning(UserWarning):
    """Names the ops of a graph that run in PyTorch, and says why."""


class _Op:
    """A node that PyTorch runs."""

    def __init__(self, node: Node) -> None:
        self.node, self.reads = node, node.all_input_nodes

    def __call__(self, values: dict[Node, Any]) -> None:
        node = self.node
        args, kwargs = map_arg((node.args, node.kwargs), values.__getitem__)
        values[node] = node.target(*args, **kwargs)


@dataclass(eq=False)
class _Program:
    """Nodes that Canter runs. Tensors come and go in the layouts that were traced."""

    nodes: dict[Node, None] = field(default_factory=dict)
    reads: dict[Node, None] = field(default_factory=dict)
    writes: dict[Node, None] = field(default_factory=dict)

    def convert(self, sizes: Sizes) -> dict[Node, str]:
        """Lower the nodes, and give those that were refused."""
        conversion = Conversion(list(self.nodes), sizes)
        self._inputs = [(x, sizes.spec(x).permutation) for x in self.reads]
        for node, permutation in self._inputs:
            conversion.add_input(node, node.name, permutation)
        outputs = [(x, sizes.spec(x).permutation) for x in self.writes]
        self._outputs = [(x, p, sizes.spec(x)) for x, p in outputs]
        self._gapped = [(x, s) for x, _, s in self._outputs if s.order is None]
        self._module = conversion.finish(outputs)
        return conversion.refused

    def compile(self, options: Mapping[str, Any]) -> None:
        self._executable = canter.compile(self._module, **options)
        del self._module

    def __call__(self, values: dict[Node, Any]) -> None:
        args = [
            Lent((values[x].permute(p) if p else values[x]).contiguous())
            for x, p in self._inputs
        ]
        places = []
        for node, permutation, spec in self._outputs:
            make = {"dtype": spec.dtype, "device": "cpu"}
            if spec.order is None:
                result = torch.empty(spec.shape, **make)
            else:
                result = torch.empty_strided(spec.shape, spec.strides, **make)
            places.append(
                as_array(result.permute(permutation) if permutation else result)
            )
            values[node] = result
        self._executable.run_into(places, *args)
        for node, spec in self._gapped:
            if 0 not in spec.strides:
                dense = values[node]
                values[node] = dense.new_empty_strided(spec.shape, spec.strides)
                values[node].copy_(dense)


class _Partition:
    """The steps of a graph, in its order, given the nodes that are left to PyTorch.

    A view is no step. It is lowered anew in each program that reads it, and PyTorch
    makes it from its base for anyone else, so that it aliases what it should.
    """

    def __init__(
        self, nodes: Sequence[Node], results: Node, left: Mapping[Node, str]
    ) -> None:
        self.steps: list[_Op | _Program] = []
        self._homes: dict[Node, _Program] = {}
        self._views: set[Node] = set()
        self._replayed: set[Node] = set()
        for node in nodes:
            source = node.args[0] if node.target is operator.getitem else None
            if source in self._homes:
                self._lower(node, self._homes[source])
            elif source in self._views:
                self._views.add(node)
            elif source is not None or node in left:
                self._leave(node)
            elif is_view(node):
                self._views.add(node)
            else:
                if not self.steps or isinstance(self.steps[-1], _Op):
                    program = _Program()
                    self.steps.append(program)
                self._lower(node, program)
        for node in results.all_input_nodes:
            self._materialize(node)
        self.steps = [x for x in self.steps if isinstance(x, _Op) or x.writes]

    def _lower(self, node: Node, program: _Program) -> None:
        for source in node.all_input_nodes:
            if source in program.nodes or is_number(source):
                continue
            if source in self._views:
                self._lower(source, program)
            else:
                self._materialize(source)
                program.reads[source] = None
        program.nodes[node] = None
        if node not in self._views:
            self._homes[node] = program

    def _leave(self, node: Node) -> None:
        for source in node.all_input_nodes:
            self._materialize(source)
        self.steps.append(_Op(node))

    def _materialize(self, node: Node) -> None:
        if node in self._homes:
            self._homes[node].writes[node] = None
        elif node in self._views and node not in self._replayed:
            self._replayed.add(node)
            self._leave(node)


class _Plan:
    """A graph, compiled for one set of sizes."""

    def __init__(
        self, module: GraphModule, sizes: Sizes, options: Mapping[str, Any]
    ) -> None:
        self._results = module.graph.output_node()
        self._fixed: dict[Node, Any] = {}
        self.left: dict[Node, str] = {}
        nodes = []
        for node in module.graph.nodes:
            if node.op == "get_attr":
                self._fixed[node] = operator.attrgetter(node.target)(module)
            elif node.op == "call_function" and not self._fix_number(node, sizes):
                nodes.append(node)
                if node.target is not operator.getitem and (
                    why := refusal(node, sizes)
                ):
                    self.left[node] = why
        while True:
            steps = _Partition(nodes, self._results, self.left).steps
            programs = [x for x in steps if isinstance(x, _Program)]
            refused = {k: v for x in programs for k, v in x.convert(sizes).items()}
            if not refused:
                break
            self.left |= refused
        for program in programs:
            program.compile(options)

        # Each step, with the values that nothing reads after it.
        self._steps: list[tuple[_Op | _Program, set[Node]]] = []
        needed = set(self._results.all_input_nodes)
        for step in reversed(steps):
            self._steps.append((step, set(step.reads) - needed))
            needed.update(step.reads)
        self._steps.reverse()

    def _fix_number(self, node: Node, sizes: Sizes) -> bool:
        if not is_number(node):
            return False
        try:
            self._fixed[node] = sizes.number(traced(node))
        except Unsupported:
            return False
        return True

    def run(self, values: dict[Node, Any]) -> Any:
        values.update(self._fixed)
        for step, spent in self._steps:
            step(values)
            for node in spent:
                del values[node]
        return map_arg(self._results.args[0], values.__getitem__)


class CompiledGraph:
    """Runs an ATen graph. It is compiled when a call first brings a set of sizes."""

    def __init__(self, module: GraphModule, options: Mapping[str, Any]) -> None:
        # AOTAutograd then passes one list, which is emptied to free tensors early.
        self._boxed_call = True
        self._module, self._options = module, options
        self._placeholders = module.graph.find_nodes(op="placeholder")
        self._symbolic = [i for i, x in enumerate(self._placeholders) if is_symbolic(x)]
        self._plans: OrderedDict[Any, _Plan] = OrderedDict()
        self._named: set[str] = set()
        self._lock = threading.Lock()

    def __call__(self, args: list[Any]) -> Any:
        plan = self._plan(args)
        values = dict(zip(self._placeholders, args, strict=True))
        args.clear()
        return plan.run(values)

    def _plan(self, args: list[Any]) -> _Plan:
        key = tuple(numbers_of(args[i]) for i in self._symbolic)
        with self._lock:
            if key not in self._plans:
                sizes = Sizes(self._placeholders, args)
                plan = _Plan(self._module, sizes, self._options)
                self._warn(plan.left)
                self._plans[key] = plan
                if len(self._plans) > KEPT_PLANS:
                    self._plans.popitem(last=False)
            self._plans.move_to_end(key)
            return self._plans[key]

    def _warn(self, left: Mapping[Node, str]) -> None:
        # Checks and arithmetic on Python's numbers are not Canter's work.
        ops = {
            str(node.target): why
            for node, why in left.items()
            if isinstance(traced(node), torch.Tensor | list | tuple)
        }
        if new := sorted(ops.keys() - self._named):
            listed = "; ".join(f"{name}, because {ops[name]}" for name in new)
            message = f"Canter leaves these ops to PyTorch: {listed}"
            warnings.warn(message, FallbackWarning, stacklevel=2)
            self._named.update(new)
