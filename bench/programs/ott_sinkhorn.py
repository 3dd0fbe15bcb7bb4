"""OTT: 40 Sinkhorn iterations between two clouds of points, and the cost's gradient."""

import jax
from ott.geometry import pointcloud
from ott.problems.linear import linear_problem
from ott.solvers.linear import sinkhorn

from layers import Array, Inputs, Workload


def cost(x: Array, y: Array) -> Array:
    problem = linear_problem.LinearProblem(pointcloud.PointCloud(x, y, epsilon=0.5))
    return sinkhorn.Sinkhorn(min_iterations=40, max_iterations=40)(problem).reg_ot_cost


def build() -> Workload:
    r = Inputs(106)
    return jax.value_and_grad(cost), (r.noise(600, 3), 0.5 + r.noise(500, 3))
