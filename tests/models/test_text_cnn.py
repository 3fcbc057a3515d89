import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import fairnb
from fairnb.models import Inputs, TextCNN

TEXTS = pd.Series(["she is glad", "he is cross", "he is glad today", "she is cross", "glad", ""])
LABELS = [1, 0, 1, 0, 1, 0]


@pytest.fixture(scope="module")
def model():
    return fairnb.FairClassifier(learning_rate=0.02).fit(TEXTS, LABELS)


def test_it_is_torchs_convolution_with_relu_and_max_pooling():
    rng = torch.Generator().manual_seed(0)
    stack = TextCNN(filters=3, dimensions=5).build(9, 2, 1, rng)
    inputs = Inputs(torch.randint(9, (8, 6), generator=rng), torch.ones(8, 6))
    x, pooled = stack.words[0][inputs.positions].mT, []
    for size, layer in zip((2, 3, 4), stack.convolutions, strict=True):
        weight = layer.weight[0].view(3, size, 5).mT
        responses = functional.conv1d(functional.pad(x, (0, size)), weight, layer.bias.flatten())
        pooled.append(responses.relu().amax(-1))
    expected = functional.linear(torch.cat(pooled, 1), stack.head.weight[0], stack.head.bias[0].T)
    assert_close(stack(inputs)[0].T, expected)


def test_it_is_the_default_for_text_and_learns(model):
    assert model.predict(TEXTS).tolist() == LABELS


@pytest.mark.parametrize("text", ["", "glad", "zebra", "zebra is glad", "?!", None])
def test_a_short_text_scores_the_same_alone_and_beside_a_long_one(model, text):
    alone = model.decision_function(pd.Series([text]))
    beside = model.decision_function(pd.Series([text, "he is glad " * 9]))
    assert np.isfinite(alone).all()
    assert alone[0] == pytest.approx(beside[0], abs=1e-5)


def test_an_unknown_word_has_no_influence(model):
    texts = pd.Series(["Zebra is glad", "", "yak is glad", "glad"])
    found = model.attributions(texts)
    assert found["row"].tolist() == [0, 0, 0, 2, 2, 2, 3]
    assert (found["attribution"] == 0).tolist() == found["word"].isin(["zebra", "yak"]).tolist()
    assert model.decision_function(texts)[0] == pytest.approx(model.decision_function(texts)[2])


def test_a_vectors_file_sets_the_start_and_the_length(tmp_path):
    (tmp_path / "vectors.txt").write_text("glad 1 2 3\nunused 0 0 0\ncross -1 -2 -3\n")
    network = TextCNN(vectors=str(tmp_path / "vectors.txt"))
    model = fairnb.FairClassifier(network=network, epochs=1, learning_rate=1e-9).fit(TEXTS, LABELS)
    vectors = model.network_.embed(model.encode(pd.Series(["cross glad today"])))[0]
    assert_close(vectors[:2], torch.tensor([[-1.0, -2, -3], [1, 2, 3]]))
    assert vectors[2].norm() > 0


@pytest.mark.parametrize("options", [{"kernels": ()}, {"filters": 0}, {"dropout": 1.0}])
def test_an_impossible_shape_is_refused(options):
    with pytest.raises(ValueError, match="at least"):
        fairnb.FairClassifier(network=TextCNN(**options)).fit(TEXTS, LABELS)
