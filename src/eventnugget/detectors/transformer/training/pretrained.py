"""A Hugging Face encoder as a base."""

from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from eventnugget.detectors.transformer.training.base import Base, below
from eventnugget.detectors.transformer.training.layers import Weights
from eventnugget.errors import InputError

_FAMILIES = ("bert", "roberta", "xlm-roberta", "modernbert")
_BERT_LAYER = {
    "attention.self.query": "query",
    "attention.self.key": "key",
    "attention.self.value": "value",
    "attention.output.dense": "mix",
    "attention.output.LayerNorm": "mix_norm",
    "intermediate.dense": "expand",
    "output.dense": "contract",
    "output.LayerNorm": "final_norm",
}
# A module that is listed with several names is cut into equal parts.
_MODERNBERT_LAYER = {
    "attn_norm": "attention_norm",
    "attn.Wqkv": "query key value",
    "attn.Wo": "mix",
    "mlp_norm": "expand_norm",
    "mlp.Wi": "expand modulate",
    "mlp.Wo": "contract",
}


def from_pretrained(name: str, window: int) -> Base:
    # Otherwise it reports at length on the pretraining heads, which are meant to be left behind.
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        is_modern = config.model_type == "modernbert"
        if (
            config.model_type not in _FAMILIES
            or (config.hidden_activation if is_modern else config.hidden_act) != "gelu"
        ):
            raise InputError(
                f"{name} is a {config.model_type} model; choose a BERT, RoBERTa, XLM-R or ModernBERT encoder with GELU"
            )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        encoder, loading = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError, UnpicklingError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{name}: cannot load this encoder ({cause}); check the name, its files and the connection"
        ) from error
    # `transformers` makes up random weights and an empty vocabulary for what it does not find.
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(f"{name}: its weights lack {missing[0]}; save the whole encoder with save_pretrained")
    if not len(tokenizer.all_special_ids) < len(tokenizer) <= config.vocab_size:
        raise InputError(
            f"{name}: its tokenizer has {len(tokenizer)} pieces, and its weights {config.vocab_size}; "
            "save the encoder's own tokenizer with it"
        )
    weights, layers = _modernbert(encoder, window) if is_modern else _bert(encoder)
    return Base(
        tokenizer=tokenizer.backend_tokenizer.to_str(),
        weights=weights,
        layers=layers,
        head_width=config.hidden_size // config.num_attention_heads,
        epsilon=config.norm_eps if is_modern else config.layer_norm_eps,
        most_pieces=config.max_position_embeddings if is_modern else len(weights["positions"]),
    )


def _bert(encoder: Any) -> tuple[Weights, list[Weights]]:
    config, state = encoder.config, encoder.state_dict()
    first = 0 if config.model_type == "bert" else config.pad_token_id + 1  # RoBERTa counts from after its padding id
    positions = state["embeddings.position_embeddings.weight"][first:]
    weights = {
        **_renamed(state, {"embeddings.word_embeddings": "pieces", "embeddings.LayerNorm": "embedding_norm"}),
        "positions": positions + state["embeddings.token_type_embeddings.weight"][0],
    }
    return weights, [
        _renamed(below(f"encoder.layer.{n}.", state), _BERT_LAYER) for n in range(config.num_hidden_layers)
    ]


def _modernbert(encoder: Any, window: int) -> tuple[Weights, list[Weights]]:
    config, state = encoder.config, encoder.state_dict()
    positions = torch.arange(min(window, config.max_position_embeddings))
    layers: list[Weights] = []
    for number, kind in enumerate(config.layer_types):
        cosines, sines = encoder.rotary_emb(torch.zeros(1), positions[None], kind)
        reach = config.sliding_window if kind == "sliding_attention" else config.max_position_embeddings
        layer = _renamed(below(f"layers.{number}.", state), _MODERNBERT_LAYER)
        layers.append({**layer, "angles": torch.atan2(sines[0], cosines[0]), "reach": torch.tensor(reach)})
    names = {"embeddings.tok_embeddings": "pieces", "embeddings.norm": "embedding_norm", "final_norm": "last_norm"}
    return _renamed(state, names), layers


def _renamed(state: Weights, names: dict[str, str]) -> Weights:
    return {
        f"{ours}.{kind}": part
        for theirs, parts in names.items()
        for kind, weight in below(f"{theirs}.", state).items()
        for ours, part in zip(parts.split(), weight.chunk(len(parts.split())), strict=True)
    }
