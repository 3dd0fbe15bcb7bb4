"""canter.torch.export, whose modules run without PyTorch."""

import pytest
import torch
from torch import nn

import canter
import canter.torch


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.norm = nn.Embedding(20, 8), nn.BatchNorm1d(5)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.head = nn.Linear(8, 20)
        self.head.weight = self.table.weight

    def forward(self, tokens, scale, *, shift):
        y = self.head(self.layer(self.norm(self.table(tokens)))) * scale + shift
        return {
            "logits": y.transpose(1, 2),
            "best": (y + torch.tensor([1.0])).argmax(-1),
        }


def test_the_module_runs_from_its_files(tmp_path):
    model, tokens, shift = Model().eval(), torch.randint(20, (2, 5)), torch.randn(20)
    module = canter.torch.export(model, (tokens, 2), {"shift": shift})
    keys = {x.key for x in module.external_parameters}
    assert {"head.bias", "norm.running_var", "layer.linear1.weight"} <= keys
    canter.save(module, tmp_path / "model.mlir")
    canter.parameters.save(tmp_path / "weights.irpa", module.external_parameters)
    run = canter.compile(tmp_path / "model.mlir", parameters=tmp_path / "weights.irpa")
    assert run.parameter_names == ["tokens", "shift"]
    actual = [torch.from_numpy(x) for x in run(tokens, shift)]
    expected = list(model(tokens, 2, shift=shift).values())
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)


def test_the_weights_are_copies():
    model, x = nn.Linear(4, 3), torch.randn(2, 4)
    module, expected = canter.torch.export(model, (x,)), model(x)
    model.weight.data.zero_()
    torch.testing.assert_close(torch.from_numpy(canter.compile(module)(x)), expected)


def test_what_cannot_be_exported_is_named():
    x = torch.randn(4, 5)
    with pytest.raises(canter.Error, match=r"changes '.*running_mean'"):
        canter.torch.export(nn.BatchNorm1d(5), (x,))
    with pytest.raises(canter.Error, match=r"dropout.*because it has no lowering"):
        canter.torch.export(nn.Dropout(), (x,))
