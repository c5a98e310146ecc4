"""More text for the students, made from the corpora: headlines, and variants with other words.

A small network learns the teacher's labels of a few million words by heart. In a variant the same sentence
comes with another verb, tense or subject, and the teacher says what that changes.
"""

import random
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import regex
import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from eventnugget import Document
from eventnugget.detectors.transformer.training.bases import training_device
from eventnugget.detectors.transformer.training.fitting import fast_arithmetic
from eventnugget.detectors.transformer.training.targets import Lessons
from eventnugget.ontology import TAC_TYPES
from eventnugget.text.segmentation import sentence_starts, words

_HEADLINE_SHARE, _REACH = 0.4, 5
_TITLE = regex.compile(r"^.{10,100}\w$", regex.MULTILINE)
_PUNCTUATION = regex.compile(r"[\p{Terminal_Punctuation}\p{Ps}\p{Pe}\n]")

_MOST_TOKENS, _TEXTS_AT_ONCE = 320, 256
_WORD_PIECE = regex.compile(r"▁?\p{L}+")
_REPLACED_SHARE, _REPLACED_SHARE_OF_TRIGGERS = 0.15, 0.5
_CHOICES = 40
# These are added to the logits. Without them, the word that was there would mostly come back, or a commoner one.
_FOR_THE_SAME_TOKEN, _FOR_A_TRIGGER, _FOR_EACH_LOG_COUNT = -1.5, 1.5, -0.2


def headlines(passages: Iterable[str], lessons: Lessons) -> list[str]:
    """Short texts with no final stop, which the corpora hardly have: titles, and a few words around some triggers."""
    rng, found = random.Random(0), set()
    for passage in passages:
        found.update(_TITLE.findall(passage))
        if (targets := lessons.get(passage)) and (spans := words(passage)):
            triggers = [bisect_left(spans, (start,)) for start in targets.words[targets.rows[:, 0] < 0.5].tolist()]
            for anchor in [*triggers, rng.randrange(len(spans))]:
                run = spans[max(0, anchor - rng.randint(0, _REACH)) : anchor + 1 + rng.randint(0, _REACH)]
                if len(run) > 1 and rng.random() < _HEADLINE_SHARE:
                    clause = max(_PUNCTUATION.split(passage[run[0][0] : run[-1][1]]), key=len).strip()
                    found.add(clause[:1].upper() + clause[1:])
    return sorted(found - {""})


class Rewriter:
    """Replaces words by those that a masked language model expects. Its tokenizer must mark spaces with ▁."""

    def __init__(self, name: str, labelled: Sequence[Document]) -> None:
        """`labelled` shows which tokens tend to be triggers. Those are replaced, and put in, more often."""
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self._model = transformers.AutoModelForMaskedLM.from_pretrained(name).to(device := training_device())
        pieces = self._tokenizer.convert_ids_to_tokens(range(len(self._tokenizer)))
        self._spellings = np.array([piece.replace("▁", " ") for piece in pieces], object)
        self._is_letters = torch.tensor([bool(_WORD_PIECE.fullmatch(piece)) for piece in pieces], device=device)
        self._starts_word = torch.tensor([piece.startswith("▁") for piece in pieces], device=device)
        self._trigger_rates = torch.from_numpy(self._rates(labelled)).float().to(device)

    def variants(self, passages: Sequence[str], rounds: int) -> Iterator[str]:
        """Each round rewrites the last one's text, so later variants are further from the corpus."""
        torch.manual_seed(0)
        texts = sorted(self._cut(passages), key=lambda text: len(text[0]))
        counts = torch.cat([tokens for tokens, _ in texts]).bincount(minlength=len(self._spellings))
        # Only tokens that the passages use may be put in, which keeps other languages out.
        counts = counts.to(self._model.device) * self._is_letters
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            rows, spellings = zip(*texts[first : first + _TEXTS_AT_ONCE], strict=True)
            original = pad_sequence(rows, batch_first=True, padding_value=self._tokenizer.pad_token_id)
            present = (torch.arange(original.shape[1]) < torch.tensor(list(map(len, rows)))[:, None]).numpy()
            spellings, ends = np.concatenate(spellings), np.cumsum(present.sum(axis=1))
            breaks = np.array(["\n\n" * ("\n" in spelling) for spelling in spellings], object)
            for tokens in self._rounds(original.to(self._model.device), counts, rounds):
                # A token that stays keeps its spelling, which the tokenizer would normalise.
                tokens, spelt = tokens.cpu().numpy()[present], spellings.copy()
                is_new = tokens != original.numpy()[present]
                spelt[is_new] = breaks[is_new] + self._spellings[tokens[is_new]]
                yield from ("".join(text).replace("\n ", "\n").strip() for text in np.split(spelt, ends[:-1]))

    def _rounds(self, tokens: Tensor, counts: Tensor, rounds: int) -> Iterator[Tensor]:
        """Two neighbours that were chosen at once would not fit, so the second waits for the next pass."""
        waiting = torch.zeros_like(tokens, dtype=torch.bool)
        for number in range(rounds + 1):
            shares = _REPLACED_SHARE + (_REPLACED_SHARE_OF_TRIGGERS - _REPLACED_SHARE) * self._trigger_rates[tokens]
            picked = torch.rand_like(shares) < shares * (number < rounds)
            picked |= (picked & self._starts_word[tokens]).roll(1, 1) & ~self._starts_word[tokens]
            picked &= self._is_letters[tokens] & ~waiting & ~waiting.roll(-1, 1)
            chosen = self._filled(tokens, picked | waiting, counts)
            tokens = chosen.where(waiting, tokens)
            if number:
                yield tokens
            waiting = picked & picked.roll(1, 1)
            tokens = chosen.where(picked & ~waiting, tokens)

    @torch.no_grad()
    def _filled(self, tokens: Tensor, is_masked: Tensor, counts: Tensor) -> Tensor:
        head, allowed = self._model.lm_head, counts.nonzero()[:, 0]
        masked = tokens.masked_fill(is_masked, self._tokenizer.mask_token_id)
        with fast_arithmetic(tokens.device):
            states = self._model.base_model(masked, tokens != self._tokenizer.pad_token_id).last_hidden_state[is_masked]
            states = head.layer_norm(torch.nn.functional.gelu(head.dense(states)))
            logits = (states @ head.decoder.weight[allowed].T).float() + head.decoder.bias[allowed]
        logits, choices = logits.topk(min(_CHOICES, len(allowed)))
        choices = allowed[choices]
        logits += _FOR_THE_SAME_TOKEN * (choices == tokens[is_masked][:, None])
        logits += _FOR_A_TRIGGER * self._trigger_rates[choices] + _FOR_EACH_LOG_COUNT * counts[choices].log()
        return tokens.masked_scatter(is_masked, choices.gather(1, logits.softmax(dim=1).multinomial(1)))

    def _cut(self, passages: Sequence[str]) -> Iterator[tuple[Tensor, np.ndarray]]:
        """Runs of whole sentences, as tokens and as the text of each token with the space before it."""
        tokenizer, most = self._tokenizer, min(_MOST_TOKENS, self._model.config.max_position_embeddings - 2) - 2
        for passage, (tokens, offsets) in zip(passages, self._encoded(passages), strict=True):
            ends = np.minimum(offsets[:, 1], [*offsets[1:, 0], len(passage)]).tolist()
            spellings = [passage[start:end] for start, end in zip([0, *ends], ends, strict=False)]
            bounds, first = [*offsets[:, 1].searchsorted(sentence_starts(passage), side="right"), len(tokens)], 0
            while first < len(tokens):
                last = max((bound for bound in bounds if first < bound <= first + most), default=first + most)
                framed = [tokenizer.cls_token_id, *tokens[first:last].tolist(), tokenizer.sep_token_id]
                yield torch.tensor(framed), np.array(["", *spellings[first:last], ""], object)
                first = last

    def _rates(self, labelled: Sequence[Document]) -> np.ndarray:
        seen, in_triggers = np.ones(len(self._spellings)), np.zeros(len(self._spellings))
        for document, (tokens, offsets) in zip(labelled, self._encoded([d.text for d in labelled]), strict=True):
            np.add.at(seen, tokens, 1)
            for start, end in {(n.start, n.end) for n in document.nuggets if n.type in TAC_TYPES}:
                in_triggers[tokens[(start < offsets[:, 1]) & (offsets[:, 0] < end)]] += 1
        return in_triggers / seen

    def _encoded(self, texts: Sequence[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for encoding in self._tokenizer.backend_tokenizer.encode_batch(list(texts), add_special_tokens=False):
            yield np.array(encoding.ids, int), np.array(encoding.offsets, int).reshape(-1, 2)
