import subprocess
import sys

import pytest

import exactcomp as ec


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return torch


def examples(torch):
    nn = torch.nn

    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Linear(4, 6), nn.Linear(6, 4)

        def forward(self, x):
            assert x.shape[-1] == 4
            return torch.relu(x + self.second(nn.functional.leaky_relu(self.first(x.view(x.size(0), -1))))).clamp(max=1)

    features = [
        nn.Conv2d(2, 4, 3, padding=1),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(4, 4, 2, groups=2),
    ]
    head = [nn.PReLU(4), nn.AvgPool2d(2, ceil_mode=True), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3)]
    return {
        "mlp": (nn.Sequential(nn.Linear(3, 8), nn.ReLU6(), nn.Dropout(), nn.Linear(8, 2), nn.Tanh()), (1, 3)),
        "residual": (Residual(), (1, 4)),
        "cnn": (nn.Sequential(*features, *head), (1, 2, 8, 8)),
    }


@pytest.mark.parametrize("name", ["mlp", "residual", "cnn"])
def test_modules_agree_with_torch(torch, name):
    module, shape = examples(torch)[name]
    F = ec.from_torch(module, shape if name == "cnn" else None)
    assert module.training
    x = torch.randn(shape)
    assert F.evaluate(x.reshape(1, -1).numpy()) == pytest.approx(module.eval()(x).detach().numpy(), abs=1e-6)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_weights_are_exact(torch, dtype):
    nn = torch.nn
    module = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 1, bias=False)).to(getattr(torch, dtype))
    N = ec.network([(module[0].weight.tolist(), module[0].bias.tolist()), (module[2].weight.tolist(), None)])
    F = ec.from_torch(module)
    assert (F("1/3", -1), ec.complexity(F)) == (N("1/3", -1), ec.complexity(N))


@pytest.mark.parametrize("name", ["spectral_norm", "orthogonal", "weight_norm"])
def test_a_parametrised_weight_is_taken_as_torch_computes_it(torch, name):
    layer = getattr(torch.nn.utils.parametrizations, name)(torch.nn.Linear(3, 3)).eval()
    assert ec.from_torch(layer)("1/3", 1, -2) == ec.affine(layer.weight.tolist(), layer.bias.tolist())("1/3", 1, -2)
    assert layer.weight.requires_grad


def test_refusals(torch):
    class Branching(torch.nn.Module):
        def forward(self, x):
            return x + 1 if x.sum() > 0 else -x

    with pytest.raises(ec.InputError, match="depends on the values"):
        ec.from_torch(Branching(), (1, 2))
    with pytest.raises(ec.InputError, match="input_shape"):
        ec.from_torch(torch.nn.Conv1d(1, 1, 2))
    with pytest.raises(ec.InputError, match="LSTM"):
        ec.from_torch(torch.nn.LSTM(2, 2), (1, 1, 2))


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: (x.view(-1).add_(1), x)[1],
        lambda x: (x.data.clamp_(min=0), x)[1],
        lambda x: x - x.data.mean(),
    ],
)
def test_what_the_exporter_drops_is_refused(torch, forward):
    module = type("Module", (torch.nn.Module,), {"forward": lambda _, x: forward(2 * x)})()
    with pytest.raises(ec.InputError, match="does not give the module's values"):
        ec.from_torch(module, (1, 4))


@pytest.mark.parametrize("slope", [2.0, 1.9])
@pytest.mark.parametrize("depth", [15, 70])
def test_a_sawtooth_may_magnify_rounding(torch, slope, depth):
    class Tent(torch.nn.Module):
        def forward(self, x):
            return slope * torch.minimum(x, 1 - x)

    module = torch.nn.Sequential(torch.nn.Linear(1, 1), torch.nn.Hardsigmoid(), *[Tent() for _ in range(depth)])
    assert ec.from_torch(module).output_size == 1


def test_anything_else_is_refused_without_importing_torch_or_onnx():
    with pytest.raises(ec.InputError, match=r"torch\.nn\.Module"):
        ec.from_torch("model.pt")
    code = "import sys, exactcomp as ec; ec.from_torch; sys.exit('torch' in sys.modules or 'onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
