"""One computation is stated four times: by the pretrained encoder, the network, its export, and that read back."""

import onnxruntime
import pytest
import torch
import transformers
from toy import build_encoder

from eventnugget import TransformerSettings
from eventnugget.detectors.manifest import Manifest
from eventnugget.detectors.transformer.labels import LabelScheme
from eventnugget.detectors.transformer.training.defaults import suited_to
from eventnugget.detectors.transformer.training.export import export
from eventnugget.detectors.transformer.training.network import Network
from eventnugget.detectors.transformer.training.trainer import load_base

SCHEME = LabelScheme([["A"], ["A", "B"], ["B"]], ["Actual", "Other"])
PIECES, PRESENT = torch.arange(5, 25), torch.ones(1, 20, dtype=torch.bool)
GATES = torch.tensor([-torch.inf, torch.inf] * 10)


@pytest.fixture(scope="module", params=["bert", "roberta", "modernbert"])
def base(request, tmp_path_factory):
    folder = build_encoder(tmp_path_factory.mktemp("base"), request.param)
    encoder = transformers.AutoModel.from_pretrained(folder)
    with torch.no_grad():
        for parameter in encoder.parameters():  # far from the start, where every layer is nearly the identity
            parameter += 0.1 * torch.randn_like(parameter)
    encoder.save_pretrained(folder)
    return folder


def network_from(base, **options):
    settings = TransformerSettings(base=str(base), **options)
    torch.manual_seed(0)
    loaded = load_base(settings)
    return Network(loaded, SCHEME, suited_to(loaded, settings)).eval().requires_grad_(False)


def probabilities(network):
    logits = network(PIECES[None], PRESENT, GATES[None]).logits
    return torch.cat([logits[:, group].softmax(dim=1) for group in SCHEME.groups], dim=1).numpy()


def test_the_network_computes_what_the_encoder_does_whatever_the_padding(base):
    network = network_from(base)
    pieces, present = torch.stack([PIECES, PIECES]), torch.arange(20) < torch.tensor([[20], [9]])
    logits = network(pieces, present, torch.where(present, -torch.inf, torch.inf)).logits
    encoder = transformers.AutoModel.from_pretrained(base).requires_grad_(False)
    states = torch.cat([encoder(PIECES[None, :length]).last_hidden_state[0] for length in (20, 9)])
    assert torch.allclose(logits, states @ network.label_weight().T + network.label_head.bias, atol=1e-5)


@pytest.mark.parametrize(("full_layers", "int8", "tolerance"), [(1, True, 0.015), (2, True, 0.015), (1, False, 0.004)])
def test_the_export_computes_what_the_network_does_and_can_be_read_back(base, tmp_path, full_layers, int8, tolerance):
    network = network_from(base, full_layers=full_layers)
    network.label_head.weight *= 10
    network.type_head.weight.zero_()
    graph = export(network, int8=int8)
    kept, exported = onnxruntime.InferenceSession(graph).run(None, {"pieces": PIECES.numpy(), "gates": GATES.numpy()})
    assert kept.tolist() == list(range(0, 20, 2))
    assert exported == pytest.approx(probabilities(network), abs=tolerance)

    labels = {"types": SCHEME.types, "realis": SCHEME.realis_values}
    settings = {"type_sets": SCHEME.type_sets, "window": 96, "marks_ends": True}
    manifest = Manifest(architecture="transformer", language=None, threshold=0.5, settings=settings, **labels)
    manifest.write(tmp_path, {"model.onnx": graph, "tokenizer.json": b"{}"})
    read_back = network_from(tmp_path)
    read_back.type_head.weight.zero_()
    assert probabilities(read_back) == pytest.approx(probabilities(network), abs=tolerance)
