"""Finding, masking, splitting and embedding compounds."""

import random

import pytest
import torch

from treeheap.text.compound_splits import split
from treeheap.text.sentence_vectors import bert_vectors
from treeheap.text.wordnet import Compound, Synset, find_compounds, mask, read_synsets


@pytest.mark.parametrize(
    ("parts", "definition", "left"),
    [
        ("rain coat", "a Coat or raincoat for rainy days when it rained", "a or for days when it"),
        ("foot man", "men with feet and a hat", "with and a hat"),
        ("cutting knives", "a knife that cuts bread", "a that bread"),
        ("dry eye", "dried eyes or dryness", "or"),
        ("ice water", "iced and waterproof drink", "and drink"),
        ("magnetic mine", "mines with a magnet inside", "with a inside"),
    ],
)
def test_masking_removes_the_parts_and_their_inflections(parts, definition, left):
    assert mask(definition, parts.split()) == left


def test_compounds_are_found_in_a_wordnet_file(tmp_path):
    entries = [
        (["mac", "raincoat", "rain jacket"], "a coat that keeps off rain"),
        (["rain gauge"], "measures how much rain fell on a coat"),
        (["dry-dock"], "where a ship gets a coat of paint out of the rain"),
        (["rainship", "Rain Man"], "a ship and a film"),  # an ending, and a name
        (["coat hook"], "a coat hook"),  # too little is left
        (["tea pot"], "a ship to brew in"),  # two senses
        (["tea pots"], "what a poet drinks from"),
    ]
    path = tmp_path / "noun.yaml"
    path.write_text(
        "".join(
            f"0{at}-n:\n  definition:\n  - {text}\n  members: {members}\n"
            for at, (members, text) in enumerate(entries)
        )
    )
    assert find_compounds(read_synsets(path)) == [
        ("00-n", "rain", "coat", "a that keeps off"),
        ("01-n", "rain", "gauge", "measures how much fell on a coat"),
        ("02-n", "dry", "dock", "where a ship gets a coat of paint out of the rain"),
    ]


def test_compounds_with_the_same_masked_definition_are_left_out():
    assert not find_compounds(
        [Synset(word, [f"{word} cup"], f"a cup to hold {word}") for word in ("tea", "egg")]
    )


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "list.yaml").write_text("- rain\n")
    with pytest.raises(ValueError, match=r"list\.yaml does not map ids to synsets"):
        read_synsets(tmp_path / "list.yaml")


def test_unseen_parts_occur_in_no_training_compound_even_as_plurals():
    draw = random.Random(0)
    words = ["".join(draw.sample("bdfgkmpt", 6)) for _ in range(200)]
    compounds = [
        Compound(str(at), draw.choice(words), draw.choice(words) + draw.choice(["", "s"]), "")
        for at in range(2000)
    ]
    places = split(compounds)
    singular = [{each.first, each.second.rstrip("s")} for each in compounds]
    trained = set().union(
        *(parts for parts, place in zip(singular, places, strict=True) if place.pool == "train")
    )
    assert [place.parts == "seen" for place in places] == [parts <= trained for parts in singular]
    assert len({place[:2] for place in places}) == 5
    assert split(compounds[::-1]) == places[::-1]


@pytest.mark.slow
def test_bert_vectors_are_the_mean_over_a_padded_batch(tmp_path):
    transformers, tokenizers = pytest.importorskip("transformers"), pytest.importorskip("tokenizers")
    reader = tokenizers.Tokenizer(tokenizers.models.WordLevel({"_": 0, "rain": 1, "coat": 2}, "_"))
    reader.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    reader.enable_padding(length=8)
    reader.save(str(tmp_path / "tokenizer.json"))
    torch.manual_seed(0)
    size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=3, **size)).eval()
    model.save_pretrained(tmp_path)

    texts = ["rain coat rain", "coat", "coat rain", "rain"]
    ids = torch.tensor([each.ids for each in reader.encode_batch(texts)])
    sums = (model(ids, attention_mask=ids > 0).last_hidden_state * (ids > 0)[..., None]).sum(1)
    files = (tmp_path / name for name in ("config.json", "tokenizer.json", "model.safetensors"))
    torch.testing.assert_close(bert_vectors(texts, *files), torch.nn.functional.normalize(sums))
