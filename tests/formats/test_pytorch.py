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


@pytest.mark.parametrize("name", ["LeakyReLU", "PReLU", "Hardsigmoid", "ReLU6"])
def test_a_layer_and_its_activation_are_one_factor(torch, name):
    nn = torch.nn
    module = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), getattr(nn, name)(), nn.Linear(3, 1))
    assert len(ec.from_torch(module).layered()) == 2


def test_refusals(torch):
    class Branching(torch.nn.Module):
        def forward(self, x):
            return x + 1 if x.sum() > 0 else -x

    with pytest.raises(ec.InputError, match="depends on the values"):
        ec.from_torch(Branching(), (1, 2))
    with pytest.raises(ec.InputError, match="input_shape"):
        ec.from_torch(torch.nn.Conv1d(1, 1, 2))

    class Counting(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", torch.zeros(1))

        def forward(self, x):
            return x + self.calls.add_(1)

    with pytest.raises(ec.InputError, match="its own state"):
        ec.from_torch(Counting(), (1, 2))


def module_of(torch, forward):
    return type("Module", (torch.nn.Module,), {"forward": lambda _, x: forward(torch, x)})()


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        (lambda _, x: (setattr(x, "data", 3 * x), x)[1], r"assigns to \.data"),
        (lambda t, x: x + t.rand(4), "random"),
        (lambda t, x: t.nn.functional.dropout(x), "random"),
        (lambda _, x: x * x.sum().item(), "not among"),
        (lambda _, x: x.max(1).indices, "first result"),
        (lambda _, x: x.long(), "casts"),
        (lambda _, x: (x > 0) + (x > 1), "type"),
        (lambda t, x: t.nn.functional.avg_pool2d(x[None], (1, 2), divisor_override=7), "divisor_override"),
    ],
)
def test_what_is_not_read_is_refused(torch, forward, cause):
    with pytest.raises(ec.InputError, match=cause):
        ec.from_torch(module_of(torch, forward), (1, 4))


@pytest.mark.parametrize("view", [lambda y: y.view(-1), lambda y: y.data, lambda y: y.detach().T, lambda y: y[0]])
def test_changes_in_place_count(torch, view):
    def forward(_, x):
        y = x * 1
        view(y).clamp_(-10, 10).mul_(3)
        return y

    F = ec.from_torch(module_of(torch, forward), (1, 1))
    assert (ec.maximum(F, (-100, 100)).value, ec.lipschitz(F, (-100, 100)).value) == (30, 3)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", ["pruned", "weight_norm", "spectral_norm"])
def test_weights_that_hooks_compute(torch, kind):
    from torch.nn.utils import prune

    layer = torch.nn.Linear(3, 2).eval()
    prune.l1_unstructured(layer, "weight", 0.5) if kind == "pruned" else getattr(torch.nn.utils, kind)(layer)
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.add_(1)  # as a step of training does, which leaves `weight` out of date
    F = ec.from_torch(layer)
    x = torch.randn(5, 3)
    assert F.evaluate(x.numpy()) == pytest.approx(layer(x).detach().numpy(), abs=1e-5)


def assigned(_, x):
    y = x.clone()
    y[:, 1] = 0.5
    y[y > 1] = 1
    y[..., [0, 2]] += x[..., :2]
    y[0, :, 1:3].relu_()
    x.mul_(2)
    return y, x


def moved(t, x):
    first, second = x.split([1, 4], 3)
    pads = [t.nn.functional.pad(x, (2, -1, 0, 1), mode) for mode in ("constant", "reflect", "replicate")]
    return (
        *pads,
        t.nn.functional.pad(x, (1, 0), value=0.1),
        t.cat([second, t.ones_like(first), first], -1).flip(1, 2).roll(2, 3),
        x.permute(3, 1, 0, 2).reshape(5, -1)[::2].repeat(2, 1).diagonal(),
        t.nn.functional.interpolate(x, scale_factor=1.5),
        x.gather(3, t.tensor([[[[4, 0]]]])),
        x.unfold(3, 2, 2),
    )


def pointwise(t, x):
    f = t.nn.functional
    return (
        *(
            g(x)
            for g in (
                f.leaky_relu,
                f.hardsigmoid,
                f.hardswish,
                f.softshrink,
                f.gelu,
                f.selu,
                f.celu,
                f.softplus,
                f.silu,
            )
        ),
        *(g(3 * x) for g in (t.floor, t.ceil, t.round, t.trunc, t.sign, t.expm1, t.erf, t.atan, t.cos)),
        *(x % 0.7, x.fmod(-0.7), x // 0.3, x.div(0.3, rounding_mode="trunc"), 2 - x, t.sub(x, x**2, alpha=3)),
        *(x.clamp(1, -1), x.clamp(max=0.2), x.clamp(x.flip(3), t.tensor(0.3)), x.clamp(-t.inf, 0), x.abs().rsqrt()),
        *(t.where((x > 0) & ~(x >= 1) | (x != x.flip(3)) ^ (x < -1), x, 2.0), (x <= 0).float() * x, x.bool()),
    )


def reduced(t, x):
    return (
        *(x.sum(), x.sum((1, 3)), x.mean(2, keepdim=True), x.amax((2, 3)), x.min(1).values, x.max(), x.prod(1)),
        *(x.cumsum(2), x.sort(descending=True).values, x.topk(2, 2, largest=False).values, x.softmax(1)),
        *(x.norm(1, dim=3), x.norm(dim=3), t.nn.functional.layer_norm(x, (4, 5)), x @ x.mT),
        t.addmm(x[0, 0], x[0, 1], t.arange(25.0).view(5, 5).to(x), beta=2, alpha=-3),
    )


def windows(t, x):
    f = t.nn.functional
    kernel = t.arange(12.0).view(2, 1, 2, 3).to(x)
    return (
        f.max_pool2d(x, 2, padding=1, ceil_mode=True),
        f.max_pool2d(x[0], (2, 2), 1, dilation=(1, 2)),
        f.max_pool1d(x[0], 2, ceil_mode=True),
        f.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
        f.avg_pool2d(x, 2, 2, 1, ceil_mode=True, count_include_pad=False),
        f.avg_pool3d(x, 2),
        f.adaptive_avg_pool2d(x, (3, 2)),
        f.adaptive_max_pool2d(x, (None, 3)),
        f.conv2d(x, kernel, padding="same", groups=2),
        f.conv_transpose2d(x, kernel, stride=2, padding=1, output_padding=(0, 1), dilation=(2, 1)),
        f.batch_norm(x, kernel[:, 0, 0, 0], kernel[:, 0, 1, 1], eps=0.5),
        f.interpolate(x, scale_factor=2, mode="bilinear"),
        f.interpolate(x, (3, 7), mode="bilinear", align_corners=True),
        f.interpolate(x[0], 3, mode="linear"),
    )


@pytest.mark.filterwarnings("ignore:Using padding")
@pytest.mark.parametrize("forward", [assigned, moved, pointwise, reduced, windows])
def test_operators_agree_with_torch(torch, forward):
    F = ec.from_torch(module_of(torch, forward), (1, 2, 4, 5))
    for x in torch.randn(3, 1, 2, 4, 5, dtype=torch.float64):
        expected = torch.cat([part.double().flatten() for part in forward(torch, x.clone())])
        assert F.evaluate(x.reshape(1, -1).numpy())[0] == pytest.approx(expected.numpy(), abs=1e-6)


def test_anything_else_is_refused_without_importing_torch_or_onnx():
    with pytest.raises(ec.InputError, match=r"torch\.nn\.Module"):
        ec.from_torch("model.pt")
    code = "import sys, exactcomp as ec; ec.from_torch; sys.exit('torch' in sys.modules or 'onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
