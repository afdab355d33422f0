"""One vector of length 1 for each text: from a pretrained BERT, or from random vectors of its words."""

import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import normalize

TEXTS_PER_BATCH = 64


@torch.no_grad()
def bert_vectors(texts: Sequence[str], config: Path, tokeniser: Path, weights: Path) -> Tensor:
    """The mean of the last layer over each text's tokens, as sentence-transformers' models define it."""
    # Only the extra `compounds` installs these two.
    from tokenizers import Tokenizer
    from transformers import BertConfig, BertModel

    model = BertModel(BertConfig.from_json_file(config)).eval()
    stored = load_file(weights)
    model.load_state_dict({name: stored[name] for name in model.state_dict()})
    reader = Tokenizer.from_file(str(tokeniser))
    reader.no_padding()
    tokens = [reader.encode(text).ids for text in texts]

    # A batch holds texts of one length, so it needs no padding.
    lengths = torch.tensor([len(each) for each in tokens])
    vectors = torch.empty(len(texts), model.config.hidden_size)
    for length in lengths.unique():
        for rows in (lengths == length).nonzero()[:, 0].split(TEXTS_PER_BATCH):
            vectors[rows] = model(torch.tensor([tokens[row] for row in rows])).last_hidden_state.mean(1)
    return normalize(vectors)


def bag_of_words_vectors(texts: Sequence[str], dim: int) -> Tensor:
    """The sum of a fixed random vector for each word. It needs no model, and knows no meanings."""

    @cache
    def vector(word: str) -> Tensor:
        return torch.randn(dim, generator=torch.Generator().manual_seed(zlib.crc32(word.encode())))

    return normalize(torch.stack([torch.stack(list(map(vector, text.split()))).sum(0) for text in texts]))
