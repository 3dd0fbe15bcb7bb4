"""Runs the samples of PyTorch's OpInfo for the core ATen ops, beside eager mode.

    python tests/torch/opinfo.py [--dtype float32] [--most N] [names...]

A sample is traced to ATen as the backend's graphs are, but without Dynamo, which would
take most of the time. It fails if a sample is wrong, or if too few agree in Canter.
"""

import argparse
import collections
import gc
import sys
import warnings

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

from canter.torch import FallbackWarning
from canter.torch._ops import decompositions
from canter.torch._plan import CompiledGraph

AGREES, LEFT, WRONG = "agrees", "agrees, but with an op left to PyTorch", "is wrong"
UNTRACED = "cannot be traced by PyTorch"
LEAST_SHARE = 0.95
# OpInfo sets this seed itself before each random op.
OPINFO_SEED = 42

# The public functions of the core ops whose names differ from theirs.
OTHER_NAMES = """
    __getitem__ batch_norm conv1d conv2d conv3d conv_transpose1d conv_transpose2d
    conv_transpose3d dropout fft.irfft fft.irfft2 fft.rfft fft.rfft2 fold group_norm
    interpolate layer_norm max_pool1d max_pool2d max_pool3d pad
    scaled_dot_product_attention to
"""
# These are differentiated too, which reaches the core ops that are gradients.
WITH_GRADIENT = (
    "avg_pool",
    "max_pool",
    "conv",
    "embedding",
    "_norm",
    "attention",
)


def _core_names():
    names = set(OTHER_NAMES.split())
    for full in torch._C._dispatch_get_all_op_names():
        space, _, rest = full.partition("::")
        name, _, overload = rest.partition(".")
        if space == "aten":
            op = getattr(getattr(torch.ops.aten, name), overload or "default")
            if torch.Tag.core in op.tags:
                names |= {name, name.lstrip("_").removesuffix("_forward")}
    return names


def core_infos():
    names = _core_names()
    return [x for x in op_db if x.name.removeprefix("nn.functional.") in names]


def _function_of(info, sample):
    """The sample as a function of its tensors, and those."""
    leaves, tree = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
    places = [i for i, x in enumerate(leaves) if isinstance(x, torch.Tensor)]
    is_differentiated = (
        any(part in info.name for part in WITH_GRADIENT)
        and info.supports_autograd
        and not info.name.endswith(("backward", "embedding_bag"))
        and not sample.kwargs.get("sparse")
    )

    def function(*tensors):
        filled = list(leaves)
        for i, tensor in zip(places, tensors, strict=True):
            # Some ops change their operands, and one reads the storage around them.
            filled[i] = tensor if info.name == "as_strided" else tensor.clone()
        first, args, kwargs = pytree.tree_unflatten(filled, tree)
        results = pytree.tree_leaves(info.op(first, *args, **kwargs))
        if info.name in ("sort", "topk") and not kwargs.get("stable") and first.ndim:
            # The order of ties is open, so compare what the indices point to.
            given = args[1:] if info.name == "topk" else args
            results[1] = first.gather(
                given[0] if given else kwargs.get("dim", -1), results[1]
            )
        variables = [x for x in tensors if x.requires_grad]
        if variables and results[0].requires_grad:
            out = results[0]
            slope = torch.arange(out.numel()).remainder(7).view(out.shape).to(out.dtype)
            results += torch.autograd.grad(out, variables, slope, allow_unused=True)
        # Without the copy, PyTorch would make a view by itself.
        return [x.detach().clone() for x in results if isinstance(x, torch.Tensor)]

    tensors = [leaves[i] for i in places]
    wanted = (is_differentiated and x.requires_grad for x in tensors)
    return function, [
        x.detach().requires_grad_(w) for x, w in zip(tensors, wanted, strict=True)
    ]


def _trace(function, tensors):
    with enable_python_dispatcher():
        plain = make_fx(function)(*tensors)
    args = [x.detach() for x in tensors]
    functional = make_fx(torch.func.functionalize(plain))(*args)
    return make_fx(functional, decomposition_table=dict(decompositions()))(*args)


def _compare(info, actual, expected):
    if "empty" in info.name or info.name == "resize_":
        actual, expected = (
            [torch.zeros_like(x) for x in y] for y in (actual, expected)
        )
    for a, b in zip(actual, expected, strict=True):
        bounds = {"rtol": 1e-4, "atol": 1e-5} if b.dtype == torch.float32 else {}
        if bounds and any(part in info.name for part in WITH_GRADIENT):
            # A sum's rounding follows the size of its terms, and not of its result.
            finite = b[b.isfinite()].abs()
            bounds["atol"] *= max(finite.max().item() if finite.numel() else 0, 1)
        torch.testing.assert_close(a, b, equal_nan=True, **bounds)


def judge(info, sample):
    """The verdict on one sample, and its reason."""
    function, tensors = _function_of(info, sample)
    torch.manual_seed(OPINFO_SEED)
    expected = function(*tensors)
    try:
        module = _trace(function, tensors)
    except (RuntimeError, AssertionError) as error:
        return UNTRACED, str(error)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FallbackWarning)
        torch.manual_seed(OPINFO_SEED)
        actual = CompiledGraph(module, {})([x.detach() for x in tensors])
    try:
        _compare(info, actual, expected)
    except AssertionError as error:
        return WRONG, f"{error} for {sample.summary()}"
    left = [str(x.message) for x in caught if x.category is FallbackWarning]
    return (LEFT, left[0]) if left else (AGREES, "")


def verdicts(info, dtype=torch.float32, most=None):
    """For all the samples of an op, or for at most so many that are evenly spaced."""
    if dtype not in info.supported_dtypes("cpu"):
        return []
    wants_gradient = dtype.is_floating_point and info.supports_autograd
    samples = list(info.sample_inputs("cpu", dtype, requires_grad=wants_gradient))
    step = -(-len(samples) // most) if most and samples else 1
    return [judge(info, sample) for sample in samples[::step]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--most", type=int, help="samples for each op")
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    gc.freeze()  # Tracing makes much garbage, and each collection would walk all of OpInfo.
    total = collections.Counter()
    for info in core_infos():
        if args.names and not any(name in info.name for name in args.names):
            continue
        try:
            found = verdicts(info, getattr(torch, args.dtype), args.most)
        except Exception as error:
            found = [(WRONG, repr(error))]
        counts = collections.Counter(verdict for verdict, _ in found)
        total += counts
        for verdict, reason in dict(found).items():
            if verdict != AGREES:
                reason = " ".join(reason.split())[:400]
                share = f"{counts[verdict]} of {len(found)}"
                print(f"{info.full_name}: {share}: {verdict}: {reason}", flush=True)
    for verdict, count in total.most_common():
        print(f"{count} of {total.total()} ({count / total.total():.1%}): {verdict}")
    return total[WRONG] > 0 or total[AGREES] < LEAST_SHARE * total.total()


if __name__ == "__main__":
    sys.exit(main())
