"""Whole models, with no op left to PyTorch. bench/pytorch.py checks the larger ones."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional

import pytorch


@pytest.mark.parametrize("name", ["mobilenetv3", "gpt2", "whisper-encoder"])
def test_a_pretrained_model_agrees(name):
    assert pytorch.measure(name, "canter", seconds=0)["error"] <= pytorch.TOLERANCE


def cnn():
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 16, 3, stride=2, groups=2),
        nn.SiLU(),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(64, 10),
    )
    return model, lambda: (torch.randn(8, 3, 16, 16), torch.randint(10, (8,)))


def transformer():
    layer = {"dropout": 0.0, "batch_first": True, "activation": "gelu"}
    model = nn.Sequential(
        nn.Embedding(50, 32),
        *(nn.TransformerEncoderLayer(32, 4, 64, **layer) for _ in range(2)),
        nn.Linear(32, 50),
        nn.Flatten(0, 1),
    )
    return model, lambda: (torch.randint(50, (4, 12)), torch.randint(50, (48,)))


@pytest.mark.parametrize("make", [cnn, transformer])
def test_ten_steps_of_training_agree(make):
    def loss_of(model, x, labels):
        return functional.cross_entropy(model(x), labels)

    def train(model, loss_of):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
        losses = []
        for batch in batches:
            optimizer.zero_grad()
            loss = loss_of(model, *batch)
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        return losses, model.state_dict()

    model, draw = make()
    batches = [draw() for _ in range(10)]
    fast = torch.compile(loss_of, backend="canter", fullgraph=True)
    actual = train(copy.deepcopy(model), fast)
    torch.testing.assert_close(actual, train(model, loss_of), rtol=1e-4, atol=1e-5)
