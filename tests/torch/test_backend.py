"""torch.compile with Canter, beside eager mode."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn
from torch.nn import functional

import canter
from canter.torch import FallbackWarning
from canter.torch._tensors import Lent


def compiled(function, **options):
    return torch.compile(function, backend="canter", fullgraph=True, **options)


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)


def check(function, *args):
    assert_close(compiled(function)(*args), function(*args))


def test_changed_weights_are_seen():
    model, x = nn.Linear(64, 64), torch.randn(32, 64)
    fast = compiled(model)
    with torch.no_grad():
        fast(x)
        for change in (
            lambda: model.weight.mul_(2),
            lambda: model.weight.data.numpy().fill(0.5),
            lambda: setattr(model, "weight", nn.Parameter(torch.randn(64, 64))),
        ):
            change()
            assert_close(fast(x), model(x))


def test_one_dynamic_graph_serves_all_sizes_and_their_gradients():
    def function(x, n):
        y = x.reshape(-1)[n:].sin() * torch.arange(x.numel() - n) / x.shape[0]
        return y, torch.cat([x, x.cos()]).t(), x.shape[1] + n

    fast = compiled(function, dynamic=True)
    fast(torch.randn(3, 4, requires_grad=True), 2)
    with torch.compiler.set_stance("fail_on_recompile"):
        for rows, columns, n in (3, 4, 2), (5, 7, 3), (3, 4, 5), (9, 2, 2):
            x = torch.randn(rows, columns, requires_grad=True)
            both = fast(x, n), function(x, n)
            assert_close(*both)
            assert_close(
                *(torch.autograd.grad(y.sum() + z[0].sum(), x) for y, z, _ in both)
            )


def test_a_float_argument_may_change():
    fast, x = compiled(lambda x, rate: x * rate + 1), torch.randn(5)
    for rate in 0.5, 0.25, 3.0:
        assert_close(fast(x, rate), x * rate + 1)


def test_inputs_are_mutated():
    def function(x, y):
        x.add_(y)
        x[1, ::2] = 7
        y.t()[0].mul_(3)
        return x * y

    args = torch.randn(3, 4), torch.randn(3, 4)
    copies = [x.clone() for x in args]
    assert_close(compiled(function)(*args), function(*copies))
    assert_close(list(args), copies)


@pytest.mark.parametrize("part", [slice(4, None), slice(None, None, 2), slice(6)])
def test_as_strided_sees_the_storage_around_a_mutated_input(part):
    def function(x):
        x[0] = -1
        x[2:4] = -2
        return x.as_strided((2, 2), (1, 1), 5) * 2

    fast, (fast_x, x) = compiled(function), (torch.arange(20.0)[part] for _ in range(2))
    with pytest.warns(FallbackWarning, match="the storage around"):
        fast(torch.zeros(16))
        assert_close(fast(fast_x), function(x))
    assert_close(fast_x, x)


def test_results_have_the_strides_and_the_aliases_of_eager_mode():
    def function(x, image):
        y = x + 1
        return x.t()[1:], y, y[:, 1], x.t() * 2, image.relu(), x.clone()

    x = torch.randn(6, 8)[::2, 1:5]
    image = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    both = compiled(function)(x, image), function(x, image)
    assert_close(*both)
    for a, b in zip(*both, strict=True):
        assert (a.stride(), a.storage_offset()) == (b.stride(), b.storage_offset())
    view, y, column, *_, copy = both[0]
    assert view.data_ptr() == x.t()[1:].data_ptr() and copy.data_ptr() != x.data_ptr()
    assert column.data_ptr() == y[:, 1].data_ptr()


def test_a_constant_result_is_new_in_each_call():
    fast = compiled(lambda x: torch.ones_like(x))
    fast(torch.randn(3)).zero_()
    assert_close(fast(torch.randn(3)), torch.ones(3))


def test_a_result_can_be_resized():
    x = torch.randn(3)
    assert_close(compiled(lambda x: x + 1)(x).resize_(100)[:3], x + 1)


def test_an_optimizer_can_be_compiled():
    start, slope, results = torch.randn(4), torch.randn(4), []
    for wrap in (lambda step: torch.compile(step, backend="canter")), (lambda x: x):
        weight = nn.Parameter(start.clone())
        step = wrap(torch.optim.Adam([weight], lr=0.1).step)
        for scale in 1, -2, 3:
            weight.grad = slope * scale
            step()
        results.append(weight)
    assert_close(*results)


def test_empty_tensors():
    def function(x):
        return x + 1, x.sum(0), x.t() @ x, x.mean(0), torch.cat([x, x.new_ones(1, 3)])

    check(function, torch.randn(0, 3))


def test_a_tensor_is_lent_without_a_copy():
    weight = nn.Parameter(torch.zeros(4))
    shared = canter.parameters.ExternalParameter("w", Lent(weight))
    weight.data.add_(1)
    assert shared.array().tolist() == [1] * 4


def test_one_warning_names_the_ops_that_run_in_pytorch():
    def function(x):
        y = torch.special.bessel_j0(x.t() + 1) * 2
        return torch.special.bessel_j0(y).cummax(0).values.exp() + x.t()

    fast = compiled(function, dynamic=True)
    with pytest.warns(FallbackWarning) as caught:
        for x in torch.randn(3, 4), torch.randn(5, 6):
            assert_close(fast(x), function(x))
    (message,) = (str(x.message) for x in caught if x.category is FallbackWarning)
    assert message.count("bessel_j0") == message.count("cummax") == 1


def test_a_use_that_a_lowering_refuses_runs_in_pytorch():
    with pytest.warns(FallbackWarning, match="does not fit torch.uint8"):
        check(lambda x: (x * 2 + -1) * 3, torch.arange(5, dtype=torch.uint8))


def test_sizes_that_depend_on_data():
    with (
        torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True),
        pytest.warns(FallbackWarning, match="nonzero"),
    ):
        check(lambda x: (x.sin() > 0).nonzero().sum(0) + 1, torch.randn(4, 5))


def test_dropout_draws_the_numbers_of_eager_mode():
    def function(x):
        return functional.dropout(x.exp(), 0.3) + torch.rand_like(x)

    x, results = torch.randn(50), []
    with pytest.warns(FallbackWarning):
        for run in compiled(function), function:
            torch.manual_seed(1)
            results.append(run(x))
    assert_close(*results)


@pytest.mark.parametrize(
    ("function", "bad", "message"),
    [
        (lambda x, i: x[i], -5, "index -5 is out of range"),
        (lambda x, i: functional.embedding(i, x), -1, "index -1 is out of range"),
        (lambda x, i: x.index_add(0, i, x[:1]), 4, "index 4 is out of range"),
        (lambda x, i: x.long() // i, 0, "divided by zero"),
    ],
)
def test_what_fails_in_eager_mode_fails(function, bad, message):
    x, fast = torch.randn(4, 3), compiled(function)
    assert_close(fast(x, torch.tensor([2])), function(x, torch.tensor([2])))
    with pytest.raises((IndexError, RuntimeError)):
        function(x, torch.tensor([bad]))
    with pytest.raises(canter.Error, match=message):
        fast(x, torch.tensor([bad]))


def test_nans_infinities_and_ties():
    def function(x):
        y, image = x[:, None], x.repeat(3).view(1, 6, 5)
        return (
            (x.sort(stable=True), x.sort(stable=True, descending=True)),
            (x.argmax(), x[1:5].argmin(), image.max(1), x.sign(), x.relu()),
            (x // y, x % y, x.fmod(y), x**y, x.clamp(y, y + 1), x.atan2(y), x**0.5),
            functional.max_pool2d(image, 3, 2, 1, return_indices=True),
            functional.adaptive_avg_pool2d(image, (4, 3)),
        )

    inf, nan = math.inf, math.nan
    check(function, torch.tensor([nan, 0.0, -0.0, 2, 2, -inf, inf, -nan, -3.5, 0.1]))


@pytest.mark.parametrize("causal", [False, True])
def test_attention_with_shared_heads_and_a_row_that_sees_nothing(causal):
    def function(q, k, v):
        return functional.scaled_dot_product_attention(
            q, k, v, None if causal else mask, is_causal=causal, enable_gqa=True
        )

    mask = torch.rand(9, 9) > 0.4
    mask[3] = False
    args = [torch.randn(2, heads, 9, 8, requires_grad=True) for heads in (6, 2, 2)]
    both = compiled(function)(*args), function(*args)
    assert_close(*both)
    assert_close(*(torch.autograd.grad(y.square().sum(), args) for y in both))


@pytest.mark.parametrize(
    "dtype", [torch.bfloat16, torch.float16, torch.float64], ids=str
)
def test_other_floats(dtype):
    def function(x, w):
        return (x @ w).softmax(-1), functional.layer_norm(x, [16]), x.sum(0) * 0.1

    args = torch.randn(8, 16).to(dtype), torch.randn(16, 4).to(dtype)
    torch.testing.assert_close(compiled(function)(*args), function(*args))


def test_threads_share_a_compiled_function():
    fast = compiled(lambda x: (x @ x.t()).tanh(), dynamic=True)
    inputs = [torch.randn(n, 40) for n in range(2, 18)]
    fast(inputs[0])
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(fast, inputs)), [(x @ x.t()).tanh() for x in inputs])


def test_options():
    x = torch.randn(5)
    fast = compiled(lambda x: x * 3 + x, options={"exact": True, "threads": 1})
    assert torch.equal(fast(x), x * 3 + x)
    with pytest.raises(Exception, match=r"but got \['fast'\]"):
        compiled(lambda x: x + 1, options={"fast": True})(x)
