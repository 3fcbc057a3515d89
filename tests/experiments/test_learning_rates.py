import fairnb
from fairnb.estimators import EOP
from fairnb.methods import DPGap


def test_every_network_takes_the_rate_at_which_the_plain_one_learns():
    data = fairnb.load_dataset("synthetic", max_rows=1500)
    settings = [DPGap(), EOP(fairnb.FairClassifier(epochs=3))]
    options = {"seeds": 1, "epochs": 3, "progress": False}
    found, held_out = fairnb.sweep(
        data, settings, learning_rates=[1e-8, 0.02, 1e-7], keep_scores=True, **options
    )
    assert set(found["learning_rate"]) == {0.02}
    assert held_out[0, "test"].models[1].estimator.learning_rate == 0.02
    told = fairnb.sweep(data, settings[:1], learning_rate=0.02, **options)
    assert told["auc"].tolist() == found["auc"].dropna().tolist()
