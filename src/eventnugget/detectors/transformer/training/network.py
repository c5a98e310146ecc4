"""The network in PyTorch. `export.py` writes the same computation as ONNX.

Few words are triggers, and the lower layers are enough to rule out most of the others. So a gate above
the lower layers picks candidates, and the upper layers update those alone, still attending to every piece.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from eventnugget.detectors.transformer.labels import LabelScheme
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.errors import InputError

GATE_LOGIT = math.log(0.01 / 0.99)
_EVENT_PRIOR_LOGIT = math.log(0.04 / 0.96)
_FAMILIES = ("bert", "roberta", "xlm-roberta")


@dataclass(frozen=True)
class Output:
    gate_logits: Tensor
    """(windows, pieces)"""
    kept: Tensor
    """(windows, pieces), true for candidates."""
    logits: Tensor
    """(candidates, columns of the label scheme)"""


class Layer(nn.Module):
    """A pretrained BERT layer that can update some of the pieces and leave the rest."""

    def __init__(self, pretrained: Any, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query: nn.Linear = pretrained.attention.self.query
        self.key: nn.Linear = pretrained.attention.self.key
        self.value: nn.Linear = pretrained.attention.self.value
        self.mix: nn.Linear = pretrained.attention.output.dense
        self.mix_norm: nn.LayerNorm = pretrained.attention.output.LayerNorm
        self.expand: nn.Linear = pretrained.intermediate.dense
        self.contract: nn.Linear = pretrained.output.dense
        self.final_norm: nn.LayerNorm = pretrained.output.LayerNorm
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, present: Tensor, chosen: Tensor) -> Tensor:
        own = states[chosen]
        # The chosen pieces' queries, packed to the left of each window.
        counts = chosen.sum(dim=1, keepdim=True)
        slots = torch.arange(int(counts.max()), device=states.device) < counts
        queries = states.new_zeros(*slots.shape, self.query.out_features).index_put((slots,), self.query(own))
        by_head = (
            projected.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for projected in (queries, self.key(states), self.value(states))
        )
        attended = functional.scaled_dot_product_attention(
            next(by_head), next(by_head), next(by_head), attn_mask=present[:, None, None, :]
        )
        own = self.mix_norm(own + self.dropout(self.mix(attended.transpose(1, 2).flatten(2)[slots])))
        own = self.final_norm(own + self.dropout(self.contract(functional.gelu(self.expand(own)))))
        return states.index_put((chosen,), own)


class Network(nn.Module):
    membership: Tensor

    def __init__(self, encoder: Any, scheme: LabelScheme, settings: TransformerSettings) -> None:
        super().__init__()
        config, embeddings = encoder.config, encoder.embeddings
        self.width: int = config.hidden_size
        self.scheme = scheme
        self.pieces: nn.Embedding = embeddings.word_embeddings
        # RoBERTa counts positions from after its padding id.
        first = 0 if config.model_type == "bert" else config.pad_token_id + 1
        positions = embeddings.position_embeddings.weight[first : first + settings.window]
        if len(positions) < settings.window:
            raise InputError(f"{settings.base} reads at most {len(positions)} pieces; choose a smaller window")
        self.positions = nn.Parameter((positions + embeddings.token_type_embeddings.weight[0]).detach())
        self.embedding_norm: nn.LayerNorm = embeddings.LayerNorm
        self.dropout = nn.Dropout(settings.dropout)

        layers = [Layer(layer, config.num_attention_heads, settings.dropout) for layer in encoder.encoder.layer]
        full = min(settings.full_layers or len(layers), len(layers) - 1)
        self.lower, self.upper = nn.ModuleList(layers[:full]), nn.ModuleList(layers[full:])
        # Frozen word embeddings keep words that training never saw close to their trained neighbours.
        self.pieces.requires_grad_(False)
        if settings.frozen_layers:
            for frozen in (self.positions, self.embedding_norm, *layers[: settings.frozen_layers]):
                frozen.requires_grad_(False)

        self.gate_head = nn.Linear(self.width, 1)
        self.label_head = nn.Linear(self.width, scheme.width)
        # A set of types also draws on weights for each type in it, so a rare double tag is not learnt alone.
        self.type_head = nn.Linear(self.width, len(scheme.types), bias=False)
        membership = torch.zeros(scheme.width, len(scheme.types))
        membership[scheme.tags] = torch.from_numpy(scheme.membership)
        self.register_buffer("membership", membership)
        with torch.no_grad():
            for parameter in self.head_parameters():
                parameter.mul_(0.1)
            self.gate_head.bias.fill_(_EVENT_PRIOR_LOGIT)
            self.label_head.bias[0] = math.log(len(scheme.type_sets))

    def head_parameters(self) -> list[nn.Parameter]:
        return [p for head in (self.gate_head, self.label_head, self.type_head) for p in head.parameters()]

    def label_weight(self) -> Tensor:
        weight: Tensor = self.label_head.weight + self.membership @ self.type_head.weight
        return weight

    def forward(self, pieces: Tensor, present: Tensor, gates: Tensor) -> Output:
        """A piece becomes a candidate if its gate logit is above its value in `gates`."""
        states = self.dropout(self.embedding_norm(self.pieces(pieces) + self.positions[: pieces.shape[1]]))
        for layer in self.lower:
            states = layer(states, present, present)
        gate_logits = self.gate_head(states).squeeze(-1)
        kept = gate_logits > gates
        for layer in self.upper:
            states = layer(states, present, kept)
        logits = functional.linear(self.dropout(states[kept]), self.label_weight(), self.label_head.bias)
        return Output(gate_logits, kept, logits)


def load_base(name: str) -> tuple[Any, str]:
    """The pretrained encoder, and its tokenizer as JSON."""
    # Otherwise it reports at length on the pretraining heads, which are meant to be left behind.
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type not in _FAMILIES or config.hidden_act != "gelu":
            raise InputError(f"{name} is a {config.model_type} model; choose a BERT, RoBERTa or XLM-R encoder")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        encoder = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name}: cannot load this encoder ({cause}); check the name and the connection") from error
    return encoder, tokenizer.backend_tokenizer.to_str()
