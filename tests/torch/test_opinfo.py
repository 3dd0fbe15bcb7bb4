"""Some samples of each core op. opinfo.py runs them all."""

import pytest
import torch

from opinfo import AGREES, LEAST_SHARE, WRONG, core_infos, verdicts


def sampled(dtype, most):
    found = [(x.full_name, *v) for x in core_infos() for v in verdicts(x, dtype, most)]
    assert [(name, why) for name, verdict, why in found if verdict == WRONG] == []
    return [verdict for _, verdict, _ in found]


def test_f32_agrees_in_canter():
    found = sampled(torch.float32, 6)
    assert found.count(AGREES) >= LEAST_SHARE * len(found) > 600


@pytest.mark.parametrize("dtype", [torch.int64, torch.bool], ids=str)
def test_no_other_type_is_wrong(dtype):
    assert AGREES in sampled(dtype, 2)
