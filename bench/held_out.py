"""More programs on other people's libraries, written after tuning on libraries.py.

They need the requirements in programs/.
"""

from pathlib import Path

from registry import from_file

HERE = Path(__file__).with_name("programs")
WORKLOADS = {
    "blackjax_hmc": from_file(HERE / "blackjax_hmc.py"),
    # The solver stops at a tolerance of 1e-8.
    "optimistix_fit": from_file(HERE / "optimistix_fit.py", slack=100),
    "lineax_gmres": from_file(HERE / "lineax_solvers.py", "gmres"),
    "lineax_adi": from_file(HERE / "lineax_solvers.py", "tridiagonal"),
    "equinox_gru": from_file(HERE / "equinox_models.py", "gru"),
    "equinox_pinn": from_file(HERE / "equinox_models.py", "pinn"),
    "haiku_vae": from_file(HERE / "haiku_vae.py"),
    "ott_sinkhorn": from_file(HERE / "ott_sinkhorn.py"),
    "tinygp_dense": from_file(HERE / "tinygp_likelihood.py", "dense"),
    "tinygp_quasisep": from_file(HERE / "tinygp_likelihood.py", "quasisep"),
    "mctx_search": from_file(HERE / "mctx_search.py"),
    "pgx_go": from_file(HERE / "pgx_play.py", "go_9x9"),
    "pgx_othello": from_file(HERE / "pgx_play.py", "othello"),
    "pix_augment": from_file(HERE / "pix_augment.py"),
    "rlax_vtrace": from_file(HERE / "rlax_losses.py"),
    "distrax_flow": from_file(HERE / "distrax_models.py", "flow"),
    "distrax_hmm": from_file(HERE / "distrax_models.py", "hmm"),
    "jraph_network": from_file(HERE / "jraph_network.py"),
    "e3nn_forces": from_file(HERE / "e3nn_forces.py"),
    "cfd_turbulence": from_file(HERE / "cfd_turbulence.py"),
}
