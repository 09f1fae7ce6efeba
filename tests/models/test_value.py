import torch

from patentstream_models.filing import Filing
from patentstream_models.value.network import FlipoutLinear


def value(models, **fields):
    return models.predict([Filing(id="a", **fields)])[0].value.part


def test_flipout_perturbs_each_row_differently_and_without_bias():
    torch.manual_seed(0)
    layer = FlipoutLinear(6, 3)
    rows = torch.ones(20_000, 6)

    outputs = layer(rows)

    assert len(outputs.unique(dim=0)) > 100
    assert torch.allclose(outputs.mean(0), rows[0] @ layer.mean, atol=2e-3)


def test_epistemic_uncertainty_rises_far_from_the_training_data(models):
    usual = value(models, num_claims=20, num_inventors=2, num_backward_citations=8)
    strange = value(models, num_claims=9_000, num_inventors=900, num_backward_citations=90_000)

    assert usual.low < usual.probability < usual.high
    assert strange.epistemic > 5 * usual.epistemic
    assert strange.high - strange.low > usual.high - usual.low


def test_an_effect_is_what_the_factor_adds(models):
    known, unknown = value(models, num_claims=90, num_inventors=2), value(models, num_inventors=2)

    effects = {factor.name: factor.effect for factor in known.factors}

    assert effects.keys() == {"num_claims", "num_inventors"}
    assert effects["num_claims"] > 0.01
    assert abs(effects["num_claims"] - (known.probability - unknown.probability)) < 2e-4


def test_unknown_is_not_zero(models):
    assert value(models, num_claims=9, num_npl_citations=0) != value(models, num_claims=9)


def test_a_factor_that_training_lacked_has_no_effect(models):
    assert value(models, num_claims=9, family_size=50) == value(models, num_claims=9)
