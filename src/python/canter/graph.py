"""Models as graphs of high-level layers, and their conversion to verified StableHLO.

    g = graph.ComputeGraph()
    x = g.input("x", "f32", shape=("batch", 64))
    g.output(g.op("relu", g.op("matmul", x, g.constant("w", weights))))
    module = graph.convert(g, policy=graph.SizeThreshold(1024))

docs/graph.md lists the ops and their attributes.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, overload

from canter import _core
from canter._checks import Path, to_path
from canter._core import ConversionContext, ConvertedModule, TypeMapper, Value
from canter._dtype import DType
from canter._errors import CallError, Error

__all__ = [
    "ComputeGraph",
    "ConversionContext",
    "ConvertedModule",
    "Converter",
    "ConverterRegistry",
    "ExternalAlways",
    "InlineAlways",
    "MaterializationPolicy",
    "Node",
    "Port",
    "SizeThreshold",
    "TensorSpec",
    "TypeMapper",
    "convert",
    "infer",
    "read_onnx",
]

# A size is a number, or None or a name for one that each call decides.
Shape: TypeAlias = Sequence[int | str | None]


@dataclass(frozen=True)
class TensorSpec:
    """A tensor's name, type and shape, and how it is stored, such as "Q8_0".

    Without a dtype it says nothing of the type or the shape.
    """

    name: str = ""
    dtype: Any = None
    shape: Shape = ()
    encoding: str | None = None


@dataclass(frozen=True)
class Port:
    """An output of a node. `port[1]` is the node's second; iterating gives them all.

    As an input, `keyword` names the parameter that it is for.
    """

    node: str
    index: int = 0
    keyword: str = ""
    _graph: ComputeGraph | None = field(default=None, compare=False, repr=False)

    def __getitem__(self, index: int) -> Port:
        if not isinstance(index, int):
            raise CallError("a port is indexed by the number of an output")
        return replace(self, index=index if index >= 0 else index + len(self._specs()))

    def __iter__(self) -> Iterator[Port]:
        return (self[i] for i in range(len(self._specs())))

    def _specs(self) -> list[TensorSpec]:
        if self._graph is None:
            raise Error(f"{self} belongs to no graph")
        return infer(self._graph, self)

    @property
    def spec(self) -> TensorSpec:
        """Inferred with the built-in ops, in time that is linear in the graph."""
        specs = self._specs()
        if self.index >= len(specs):
            raise Error(f"the node {self.node!r} has no output {self.index}")
        return specs[self.index]

    @property
    def shape(self) -> Shape:
        return self.spec.shape

    @property
    def dtype(self) -> DType:
        return DType(self.spec.dtype)


@dataclass(frozen=True)
class Node:
    """One layer. An input is a Port, a node's id, or None for one that is left out.

    `outputs` may be empty, except for an input; what they declare is checked.
    `opset` is the version of an ONNX operator's domain.
    """

    id: str
    op: str
    inputs: Sequence[Port | str | None] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    outputs: Sequence[TensorSpec] = ()
    opset: int = 0


class ComputeGraph:
    """Nodes in any order. Only their ids are checked before the graph is converted."""

    def __init__(self) -> None:
        self._core = _core.Graph()

    def _own(self, port: Port) -> Port:
        return replace(port, _graph=self)

    def _operand(self, given: Any) -> Port | str | None:
        if isinstance(given, Node):
            return given.id
        if isinstance(given, Port) and given._graph not in (None, self):
            raise Error(f"the node {given.node!r} belongs to another graph")
        if given is None or isinstance(given, Port | str):
            return given
        return self.literal(given)

    def input(
        self, name: str, dtype: Any, shape: Shape = (), encoding: str | None = None
    ) -> Port:
        """The next argument of the function."""
        return self.add(
            Node(name, "input", outputs=[TensorSpec(name, dtype, shape, encoding)])
        )

    def constant(self, name: str, value: Any, encoding: str | None = None) -> Port:
        """A weight: an array, or an entry of an archive, which stays as it is stored.

        The bytes are shared, so they must not change while the graph or a module made
        from it is in use. A list or a number gives f32 or i64. `encoding` only annotates
        an array; for encoded bytes, pass a `canter.parameters.ExternalParameter`.
        """
        return self._own(self._core.constant(name, value, encoding))

    def parameter(
        self,
        name: str,
        dtype: Any,
        shape: Shape,
        scope: str = "model",
        encoding: str | None = None,
    ) -> Port:
        """A weight that an archive will supply under the key `name`, whatever the policy."""
        spec = TensorSpec(name, dtype, shape, encoding)
        return self.add(Node(name, "parameter", (), {"scope": scope}, [spec]))

    def literal(self, value: Any) -> Port:
        """A value as an operand. A number takes the type of the tensor that it meets."""
        return self.add(Node("", "constant", attributes={"value": value}))

    def op(
        self,
        op: str,
        /,
        *inputs: Any,
        name: str = "",
        outputs: Sequence[TensorSpec] | int = (),
        **attributes: Any,
    ) -> Port:
        """Add a node, and give its first output.

        Args:
            op: such as "matmul", "max_pool2d" or "onnx.Conv"
            inputs: ports or lists of them; ids of nodes, which may be added later;
                numbers, lists or arrays; None for one that is left out
            name: the node's id; by default one is made up
            outputs: the specs of its outputs, or their number
            attributes: numbers, strings, lists, dtypes and arrays; a port is an input
                for the parameter of that name; None is as if it were not given
        """
        operands: list[Port | str | None] = []
        for given in inputs:
            is_group = isinstance(given, list | tuple) and any(
                isinstance(x, Port) for x in given
            )
            operands += map(self._operand, given if is_group else [given])
        for keyword, value in list(attributes.items()):
            if isinstance(value, Port):
                self._operand(attributes.pop(keyword))
                operands.append(replace(value, keyword=keyword))
        specs = [TensorSpec()] * outputs if isinstance(outputs, int) else outputs
        return self.add(Node(name, op, operands, attributes, specs))

    def add(self, node: Node) -> Port:
        """Add a node that is spelt out, and give its first output."""
        return self._own(self._core.add(node))

    def output(self, *ports: Port | str) -> None:
        """Make these the next results of the function."""
        for port in ports:
            if isinstance(port, list | tuple):
                self.output(*port)
            else:
                self._core.output(self._operand(port))

    @property
    def nodes(self) -> list[Node]:
        """In the order of their adding."""
        return self._core.nodes()

    @property
    def inputs(self) -> list[TensorSpec]:
        """The arguments of the function."""
        return [spec for n in self.nodes if n.op == "input" for spec in n.outputs]

    @property
    def outputs(self) -> list[Port]:
        """The results of the function."""
        return [self._own(port) for port in self._core.outputs()]

    def find(self, node: Port | str) -> Node | None:
        """The node with this id, or behind this port."""
        return self._core.find(node)

    def input_nodes(self, node: Node | Port | str) -> list[Node]:
        """The source of each input, without those that are left out or dangle."""
        found = node if isinstance(node, Node) else self.find(node)
        if found is None:
            raise Error(f"the graph has no node {node!r}")
        return self._core.input_nodes(found)


@dataclass(frozen=True)
class MaterializationPolicy:
    """Which constants become `util.global` declarations, whose bytes an archive holds.

    `threshold` is the least size of such a constant, in bytes as it is stored. Scalars
    and empty tensors always stay inline.
    """

    threshold: int | None = None
    scope: str = "model"


class InlineAlways(MaterializationPolicy):
    """Every constant stays in the module. This is the default."""

    def __init__(self) -> None:
        super().__init__()


class ExternalAlways(MaterializationPolicy):
    """Every constant that lists its elements goes external."""

    def __init__(self, scope: str = "model") -> None:
        super().__init__(0, scope)


class SizeThreshold(MaterializationPolicy):
    """A constant goes external if it takes at least `bytes`."""

    def __init__(self, bytes: int, scope: str = "model") -> None:
        super().__init__(bytes, scope)


Results: TypeAlias = str | Value | Sequence[str | Value] | None
Converter: TypeAlias = Callable[[Node, list[str], ConversionContext], Results]
"""Emits the ops of one node, from the SSA names of its inputs.

It returns the names or builder values of its outputs, or None after `set_value_name`.
An exception refuses the node, and is listed with the other failures.
"""


class ConverterRegistry:
    """Converters by op. A new registry knows the built-in ones.

    Case and underscores do not count in a name without a dot.
    """

    def __init__(self) -> None:
        self._added: dict[str, Converter] = {}

    @overload
    def add(self, op: str) -> Callable[[Converter], Converter]: ...
    @overload
    def add(self, op: str, converter: Converter) -> Converter: ...
    def add(self, op: str, converter: Converter | None = None) -> Any:
        """Add or replace the converter of an op. Without one, this is a decorator."""
        if not isinstance(op, str) or not (converter is None or callable(converter)):
            raise CallError("add takes the name of an op and a callable")
        if converter is None:
            return lambda function: self.add(op, function)
        self._added.pop(op, None)
        self._added[op] = converter
        return converter

    def __contains__(self, op: str) -> bool:
        return _core.has_converter(self, op)

    @property
    def ops(self) -> list[str]:
        """Sorted. ONNX's are "onnx.Conv" and so on."""
        return _core.converter_names(self)


def convert(
    graph: ComputeGraph,
    policy: MaterializationPolicy | None = None,
    registry: ConverterRegistry | None = None,
) -> ConvertedModule:
    """Convert a graph to a verified module, whose one public function is @main.

    Raises:
        canter.Error: with a diagnostic for each node that cannot be converted, each
            cycle and each dangling input
    """
    return _core.convert_graph(graph, policy, registry)


def infer(
    graph: ComputeGraph, node: Port | str, registry: ConverterRegistry | None = None
) -> list[TensorSpec]:
    """The types of all the outputs of a node."""
    return _core.infer_node(graph, node, registry)


def read_onnx(path: Path, sizes: Mapping[str, int] | None = None) -> ComputeGraph:
    """Read an ONNX model, whose weights stay in the mapped files.

    Args:
        path: the model; its external data must lie in its folder
        sizes: numbers for symbolic sizes of its inputs; the others stay dynamic
    """
    graph, doubts = _core.read_onnx(to_path("path", path), dict(sizes or {}))
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return graph
