"""Programs on other people's libraries. They need the requirements in programs/."""

from pathlib import Path

from registry import from_file

HERE = Path(__file__).with_name("programs")
WORKLOADS = {
    "mjx_single": from_file(HERE / "mjx_humanoid.py", "single", slack=10),
    "mjx_batch": from_file(HERE / "mjx_humanoid.py", "batch", slack=10),
    "nuts_hierarchical": from_file(HERE / "numpyro_nuts.py"),
    "stiff_batch": from_file(HERE / "diffrax_stiff.py"),
    "md_dense": from_file(HERE / "jaxmd_lj.py", "Dense", older_jax=True),
    "md_sparse": from_file(HERE / "jaxmd_lj.py", "OrderedSparse", older_jax=True),
    # XLA's own error against complex128 is 5e-4 here.
    "qubits": from_file(HERE / "quantum.py", slack=20),
    "small_solve": from_file(HERE / "small_linalg.py", "solve"),
    "small_eigh": from_file(HERE / "small_linalg.py", "eigh"),
    "sparse_cg": from_file(HERE / "sparse_cg.py"),
    "experts_grad": from_file(HERE / "experts.py"),
    "transformer_f32": from_file(HERE / "nnx_train.py", "float32", older_jax=True),
    # Its results are f32, but computed in bf16.
    "transformer_bf16": from_file(
        HERE / "nnx_train.py", "bfloat16", slack=500, older_jax=True
    ),
}
