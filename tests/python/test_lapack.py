"""Programs for `cpu` that call LAPACK, from the command line. jaxlib's handlers are the oracle.

Two LAPACKs may differ in the signs of vectors, so those are compared by magnitude.
"""

import importlib
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.scipy import linalg
from jaxlib import lapack

from harness import canter, load_outputs, run_canter, save_inputs

RNG = np.random.default_rng(0)


def noise(shape, dtype):
    x = RNG.standard_normal(shape)
    is_complex = np.dtype(dtype).kind == "c"
    return (x + 1j * RNG.standard_normal(shape) if is_complex else x).astype(dtype)


def everything(square, tall):
    wide = tall.mT
    factors, taus = jax._src.lax.linalg.geqrf(tall)
    singular = [
        lax.linalg.svd(x, full_matrices=full, algorithm=algorithm)
        for x, full in ((tall, False), (wide, False), (tall, True))
        for algorithm in (None, lax.linalg.SvdAlgorithm.QR)
    ]
    form, vectors = linalg.schur(square)
    dominant = square + 5 * jnp.eye(5, dtype=square.dtype)
    bands = (
        square[:, 0].at[:, 0].set(0),
        square[:, 1] + 5,
        square[:, 2].at[:, -1].set(0),
    )
    return [
        lax.linalg.lu(wide),
        lax.linalg.cholesky(dominant @ dominant.mT.conj()),
        jnp.linalg.solve(dominant, tall),
        lax.linalg.triangular_solve(dominant, wide, transpose_a=True, conjugate_a=True),
        jnp.linalg.qr(tall, "complete"),
        linalg.qr(wide, pivoting=True),
        lax.linalg.ormqr(factors, taus, square, left=False, transpose=True),
        lax.linalg.ormqr(factors, taus, tall),
        [(abs(u[..., :3]), s, abs(v), abs(u).shape[-1]) for u, s, v in singular],
        jnp.linalg.svd(wide, compute_uv=False),
        [abs(x) for x in lax.linalg.eigh(square, lower=False, symmetrize_input=False)],
        (eig := lax.linalg.eig(square))[0],
        [abs(x) for x in eig[1:]],
        square @ eig[2] - eig[2] * eig[0][:, None],
        (jnp.diagonal(form, 0, 1, 2), vectors @ form @ vectors.mT.conj()),
        lax.linalg.hessenberg(square),
        lax.linalg.tridiagonal(square),
        lax.linalg.tridiagonal_solve(*bands, tall),
    ]


def text_for(platform, function, *args):
    return (
        jax.jit(function).trace(*args).lower(lowering_platforms=(platform,)).as_text()
    )


def assert_like_xla(folder, platform, function, *args, tolerance):
    with jax.enable_x64():
        program = text_for(platform, function, *args)
        want = jax.tree.leaves(jax.jit(function)(*args))
    got = run_canter(folder, program, args)
    for i, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=str(i))
    return program


@pytest.mark.parametrize("letter", "sdcz")
def test_every_target(tmp_path, letter):
    dtype = dict(zip("sdcz", "fdFD", strict=True))[letter]
    args = noise((2, 5, 5), dtype), noise((2, 5, 3), dtype)
    tolerance = 1e-4 if letter in "sc" else 1e-12
    program = assert_like_xla(tmp_path, "cpu", everything, *args, tolerance=tolerance)
    names = {name for name, _, _ in lapack.registrations()["cpu"]}
    assert set(re.findall(r"@(lapack_\w+)", program)) == {
        x for x in names if x.startswith(f"lapack_{letter}")
    }


def factorizations(x):
    square = x[..., : min(x.shape[-2:]), : min(x.shape[-2:])]
    return [
        lax.linalg.lu(x),
        jnp.linalg.qr(x),
        jnp.linalg.svd(x),
        jnp.linalg.svd(x, full_matrices=False),
        jnp.linalg.svdvals(x),
        jnp.linalg.eigh(square),
        lax.linalg.eigh(square, lower=False, symmetrize_input=False),
        jnp.linalg.eigvalsh(square * 2),
    ]


@pytest.mark.parametrize("dtype", "dD")
@pytest.mark.parametrize("shape", [(3, 3), (2, 5, 4, 5), (9, 7, 2), (3, 2, 7)])
def test_small_matrices_need_no_library_and_get_its_signs(
    tmp_path, monkeypatch, dtype, shape
):
    monkeypatch.setenv("CANTER_LAPACK", str(tmp_path / "missing.so"))
    assert_like_xla(
        tmp_path, "cpu", factorizations, noise(shape, dtype), tolerance=1e-11
    )


@pytest.mark.parametrize("dtype", "dD")
def test_larger_matrices_go_to_the_library(tmp_path, dtype):
    def magnitudes(x):
        return jax.tree.map(abs, factorizations(x))

    assert_like_xla(
        tmp_path, "cpu", magnitudes, noise((2, 34, 34), dtype), tolerance=1e-9
    )


@pytest.mark.parametrize("dtype", "fD")
@pytest.mark.parametrize("shape", [(2, 5, 3), (3, 4), (400, 3)])
def test_qr_for_other_platforms(tmp_path, dtype, shape):
    x = noise(shape, dtype)
    program = assert_like_xla(tmp_path, "tpu", jnp.linalg.qr, x, tolerance=1e-5)
    assert "@Qr" in program and "@ProductOfElementaryHouseholderReflectors" in program


@pytest.mark.parametrize("dtype", "dD")
def test_lu_that_is_too_tall_for_the_kernels(tmp_path, dtype):
    assert_like_xla(
        tmp_path, "cpu", lax.linalg.lu, noise((400, 3), dtype), tolerance=1e-9
    )


def test_qr_of_half_floats(tmp_path):
    x = noise((4, 3), np.float16)
    q, r = run_canter(tmp_path, text_for("tpu", lax.linalg.qr, x), [x])
    np.testing.assert_allclose(q @ r, x, atol=1e-2)


@pytest.mark.parametrize("size", [8, 40])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_spoils_only_its_own_results(tmp_path, bad, size):
    def spectra(x):
        qr = lax.linalg.SvdAlgorithm.QR
        by_qr = lax.linalg.svd(x, compute_uv=False, algorithm=qr)
        svd, eig, eigh = jnp.linalg.svdvals, jnp.linalg.eigvals, jnp.linalg.eigvalsh
        return by_qr, svd(x), eig(x), eigh(x), jnp.diagonal(linalg.schur(x)[0], 0, 1, 2)

    x = np.stack([np.eye(size, dtype=np.float32)] * 2)
    x[0, 7, 3] = bad
    for values in run_canter(tmp_path, text_for("cpu", spectra, x), [x]):
        assert np.isnan(values[0]).all() and (values[1] == 1).all()


@pytest.mark.parametrize("size", [2, 3, 9])
@pytest.mark.parametrize(("dtype", "large"), [("f", 1e20), ("f", 1e25), ("d", 1e200)])
def test_a_large_eigenvalue_leaves_a_separate_block_accurate(
    tmp_path, dtype, large, size
):
    block = noise((20, size, size), dtype)
    block += block.swapaxes(1, 2)
    x = np.pad(block, [(0, 0), (1, 0), (1, 0)])
    x[:, 0, 0] = large
    with jax.enable_x64():
        program = text_for("cpu", jnp.linalg.eigvalsh, x)
    (values,) = run_canter(tmp_path, program, [x])
    exact = np.linalg.eigvalsh(block.astype("d"))
    np.testing.assert_allclose(values[:, :-1], exact, atol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (1, 1)])
def test_small_sizes(tmp_path, shape):
    def f(x):
        return lax.linalg.lu(x), jnp.linalg.eigvals(x), lax.linalg.cholesky(x)

    assert_like_xla(tmp_path, "cpu", f, np.ones(shape, np.float32), tolerance=0)


@pytest.mark.parametrize(
    "name",
    [
        "cholesky_lapack_potrf",
        "hessenberg_lapack_gehrd",
        "lu_lapack_getrf",
        "svd_lapack_gesdd",
        "triangular_solve_blas_trsm",
        "tridiagonal_lapack_sytrd_hetrd",
        "tridiagonal_solve_lapack_gtsv",
    ],
)
def test_artifacts_that_older_releases_of_jax_wrote(tmp_path, name):
    """JAX keeps these with their results. Its other ones are of singular matrices."""
    package = "jax._src.internal_test_util.export_back_compat_test_data"
    stored = vars(importlib.import_module(f"{package}.cpu_{name}"))
    (cases,) = (value for key, value in stored.items() if key.startswith("data_"))
    for case in cases["f64"], cases["c128"]:
        program = tmp_path / "program.mlirbc"
        program.write_bytes(case["mlir_module_serialized"])
        save_inputs(tmp_path, case["inputs"])
        canter("run", program, "--input", tmp_path, "--output", tmp_path)
        results = zip(load_outputs(tmp_path), case["expected_outputs"], strict=True)
        for ours, theirs in results:
            np.testing.assert_allclose(abs(ours), abs(theirs), 1e-12, 1e-12)


CHOLESKY = """
func.func @main() -> tensor<2x2xf32> {
  %a = stablehlo.constant dense<1.0> : tensor<2x2xf32>
  %l:2 = stablehlo.custom_call @lapack_spotrf_ffi(%a) {mhlo.backend_config = {uplo = 76 : ui8}}
    : (tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<i32>)
  return %l#0 : tensor<2x2xf32>
}"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("76", "77", "uplo must be the code of one of the letters LU, but is 77"),
        ("uplo", "up", "it needs the integer attribute uplo"),
        ("2x2", "2x3", "operand 0 cannot be tensor<2x3xf32>"),
        ("2x2", "2", "operand 0 cannot be tensor<2xf32>"),
        ("spotrf", "dpotrf", "operand 0 cannot be tensor<2x2xf32>"),
        ("<i32>", "<2xi32>", "result 1 cannot be tensor<2xi32>"),
        ("spotrf", "sgetrf", "it takes 1 operands and gives 3 results"),
    ],
)
def test_a_bad_call_never_reaches_lapack(old, new, message):
    done = canter("run", "-", input=CHOLESKY.replace(old, new), status=1)
    assert message in done.stderr


def test_a_missing_library_is_named(tmp_path):
    env = {"CANTER_LAPACK": str(tmp_path / "liblapack.so")}
    done = canter("run", "-", input=CHOLESKY, env=env, status=1)
    assert "cannot load the LAPACK that CANTER_LAPACK names" in done.stderr


def test_openblas_is_taken_even_where_the_system_has_chosen_another(tmp_path):
    (tmp_path / "liblapack.so.3").symlink_to(next(Path("/lib").glob("*/libm.so.6")))
    env = {"LD_LIBRARY_PATH": str(tmp_path), "LD_DEBUG": "files"}
    env |= {"LD_DEBUG_OUTPUT": str(tmp_path / "loaded")}
    canter("run", "-", input=CHOLESKY, env=env)
    assert "file=libopenblas.so.0" in next(tmp_path.glob("loaded.*")).read_text()
