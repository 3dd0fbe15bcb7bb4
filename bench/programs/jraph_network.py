"""Jraph: the gradient of three rounds of message passing over 2,000 nodes and 12,000 edges."""

import jax
import jax.numpy as jnp
import jraph
import numpy as np

from layers import Array, Inputs, Tree, Workload, dense

NODES, EDGES, WIDTH = 2000, 12_000, 32


def loss(layers: Tree, graph: Tree) -> Array:
    def update(params: Tree) -> Tree:
        return jraph.concatenated_args(lambda x: jnp.tanh(dense(params, x)))

    for edge, node in layers:
        graph = jraph.GraphNetwork(
            update(edge), update(node), aggregate_edges_for_nodes_fn=jraph.segment_mean
        )(graph)
    return (graph.nodes**2).mean()


def build() -> Workload:
    r = Inputs(113)
    graph = jraph.GraphsTuple(
        nodes=r.noise(NODES, WIDTH),
        edges=r.noise(EDGES, WIDTH),
        globals=None,
        senders=r.ints(NODES, EDGES),
        receivers=r.ints(NODES, EDGES),
        n_node=np.array([NODES], np.int32),
        n_edge=np.array([EDGES], np.int32),
    )
    layers = [(r.dense(3 * WIDTH, WIDTH), r.dense(3 * WIDTH, WIDTH)) for _ in range(3)]
    return jax.value_and_grad(loss), (layers, graph)
