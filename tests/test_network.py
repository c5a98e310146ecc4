"""One computation is stated four times: by the pretrained encoder, the network, its export, and that read back."""

from dataclasses import replace

import hypothesis
import numpy as np
import pytest
import torch
import transformers
from hypothesis import strategies as st
from toy import build_encoder, toy_corpus

from eventnugget import TransformerSettings
from eventnugget.detectors.loading import open_model
from eventnugget.detectors.manifest import Manifest
from eventnugget.detectors.transformer.arguments import OPEN_TYPE, ArgumentFinder, RoleScheme
from eventnugget.detectors.transformer.embeddings import read_tokenizer
from eventnugget.detectors.transformer.training.bases import load_base, suited_to
from eventnugget.detectors.transformer.training.export import export
from eventnugget.detectors.transformer.training.labels import Labels
from eventnugget.detectors.transformer.training.network import Network
from eventnugget.detectors.transformer.training.selection import untuned_design
from eventnugget.detectors.transformer.triggers import TriggerScheme
from eventnugget.detectors.transformer.windows import FARTHEST, WindowCutter

SCHEME = TriggerScheme([["A"], ["A", "B"], ["B"]], ["Actual", "Other"])
ROLES = {"A": ["who"], "B": ["where", "who"]}
LABELS = Labels(SCHEME, RoleScheme(["where", "who"], ROLES | {OPEN_TYPE: []}, whole_window=False), [])
TOKENS, PRESENT = torch.arange(5, 25), torch.ones(1, 20, dtype=torch.bool)
TEXT = "Gunmen killed the mayor at home and the baker passed away in the morning."
PHRASES = [TEXT, "The storm", "married", "will resign.", "\n", "", "🙂", "雪雪", "doctor's", "\x00"]


@pytest.fixture(scope="module", params=["bert", "roberta", "modernbert"])
def base(request, tmp_path_factory):
    folder = build_encoder(tmp_path_factory.mktemp("base"), request.param)
    encoder = transformers.AutoModel.from_pretrained(folder)
    with torch.no_grad():
        for parameter in encoder.parameters():  # far from the start, where every layer is nearly the identity
            parameter += 0.1 * torch.randn_like(parameter)
    encoder.save_pretrained(folder)
    return folder


def network_from(folder, seed=0, **options):
    settings = TransformerSettings(base=str(folder), **options)
    base = load_base(settings)
    settings = suited_to(base, settings)
    torch.manual_seed(seed)
    network = Network(base, LABELS, settings, None).eval().requires_grad_(False)
    return network, untuned_design(network, base, settings), base.tokenizer


def written(network, design, tokenizer, folder, *, int8):
    """The network as a model, with its int8 scales fixed on the toy corpus."""
    cutter = WindowCutter(read_tokenizer(tokenizer), design.window)
    sample = [window.tokens for window in cutter.cut(TEXT, *(d.text for d in toy_corpus(20))).windows]
    files = export(network, sample if int8 else ()) | {"tokenizer.json": tokenizer}
    labels = {"types": SCHEME.types, "realis": SCHEME.realis_values, "roles": ROLES, "settings": design.to_json()}
    Manifest(architecture="transformer", language=None, threshold=0.5, **labels).write(folder, files)
    return open_model(folder), ArgumentFinder(design.arguments, files["arguments.onnx"])


def probabilities(network, encoded):
    """Of the candidates' labels in one window, and of the arguments of the first two candidates."""
    tokens, rows = torch.tensor(encoded.tokenized.tokens), torch.tensor(encoded.token_rows)
    present, gates = torch.ones(1, len(tokens), dtype=torch.bool), torch.full((1, len(tokens), 2), torch.inf)
    output = network(tokens[None], present, gates.index_fill(1, rows, -torch.inf))
    read = network.arguments.read(output.token_states, present).repeat(2, 1)
    distances = (FARTHEST + torch.arange(len(tokens)) - rows[:2, None]).flatten()
    roles = network.arguments(read, present.repeat(2, 1), output.candidate_states[:2], distances, torch.arange(2))
    labels = torch.cat([output.logits[:, group].softmax(dim=1) for group in SCHEME.groups], dim=1)
    return labels.numpy(), roles.unflatten(0, (2, -1))[:, encoded.tokenized.word_rows].flatten(0, 1).sigmoid().numpy()


def test_the_network_computes_what_the_encoder_does_whatever_the_padding(base):
    network, _, _ = network_from(base)
    tokens, present = torch.stack([TOKENS, TOKENS]), torch.arange(20) < torch.tensor([[20], [9]])
    found = network(tokens, present, torch.full((2, 20, 2), -torch.inf)).candidate_states
    encoder = transformers.AutoModel.from_pretrained(base).requires_grad_(False)
    states = torch.cat([encoder(TOKENS[None, :length]).last_hidden_state[0] for length in (20, 9)])
    assert torch.allclose(found, states, atol=1e-5)


def test_an_events_arguments_do_not_depend_on_the_padding(base):
    tagger, states = network_from(base)[0].arguments, torch.randn(29, 32)

    def last_event(rows, present):
        events = len(present)
        read = tagger.read(states[rows], present)
        triggers, types = states[:1].repeat(events, 1), torch.zeros(events).long()
        return tagger(read, present, triggers, torch.arange(29)[rows], types)[-9:]

    padded = last_event(slice(None), torch.arange(20) < torch.tensor([[20], [9]]))
    assert torch.allclose(padded, last_event(slice(20, None), PRESENT[:, :9]), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "int8", "tolerance"),
    [({"full_layers": 1}, True, 0.02), ({"full_layers": 2, "activation": "relu"}, True, 0.02), ({}, False, 0.004)],
)
def test_the_export_computes_what_the_network_does_and_can_be_read_back(base, tmp_path, options, int8, tolerance):
    network, design, tokenizer = network_from(base, **options)
    network.label_head.weight *= 10
    network.arguments.role_head.bias.zero_()
    network.arguments.type_gains.uniform_(0.5, 1.5)
    network.type_head.weight.zero_()
    model, finder = written(network, replace(design, gate=0), tokenizer, tmp_path, int8=int8)
    encoded = model.encode([TEXT], lambda _, states, __: np.arange(len(states)) % 2 == 1, all_sentences=True)
    cells = finder.tag(encoded, np.arange(2), np.arange(2))
    assert 2 < len(encoded.candidates) < len(encoded.tokenized.word_offsets)

    read_back, _, _ = network_from(tmp_path, seed=1)
    read_back.type_head.weight.zero_()
    results = probabilities(network, encoded), (encoded.rows, cells.probabilities), probabilities(read_back, encoded)
    for wanted, exported, again in zip(*results, strict=True):
        assert exported == pytest.approx(wanted, abs=tolerance)
        assert again == pytest.approx(wanted, abs=tolerance)


@pytest.mark.parametrize("int8", [True, False])
def test_no_bit_of_a_result_depends_on_the_other_passages(base, tmp_path, int8):
    network, design, tokenizer = network_from(base, full_layers=1, window=16)
    design = replace(design, gate=network.gate_head.bias[0].item())  # about half of the words pass
    model, _ = written(network, design, tokenizer, tmp_path, int8=int8)

    def states(passages):
        encoded = model.encode(passages, all_sentences=True)
        return encoded.rows.tobytes(), encoded.states.tobytes()

    @hypothesis.settings(max_examples=15)
    @hypothesis.given(st.lists(st.lists(st.sampled_from(PHRASES), max_size=9).map(" ".join), min_size=1, max_size=6))
    def check(passages):
        assert states(passages) == tuple(map(b"".join, zip(*(states([each]) for each in passages), strict=True)))
        assert model.find(passages, 0) == [model.find([each], 0)[0] for each in passages]

    check()
