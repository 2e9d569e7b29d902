import copy

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

import audit
from audit.core.rows import Rows
from audit.models.cost import Cost
from audit.models.torch_model import TorchModel


def sign_model():
    layer = nn.Linear(1, 2, bias=False)
    layer.weight.data = torch.tensor([[-5.0], [5.0]])
    return layer


@pytest.fixture
def signs():
    y = np.arange(2000) % 2
    return {"x": (2.0 * y - 1)[:, None], "y": y, "split": np.repeat(["train", "holdout"], 1000)}


def test_a_module_in_train_mode_scores_alike_in_any_batch_and_is_left_untouched(rng):
    module = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Linear(8, 2)).train()
    before, x = copy.deepcopy(module.state_dict()), rng.normal(size=(64, 4)).astype(np.float32)
    model = TorchModel(module)
    assert np.vstack([model.predict(row[None]) for row in x]) == pytest.approx(model.predict(x), abs=1e-5)
    assert module.training
    assert all(parameter.requires_grad for parameter in module.parameters())
    torch.testing.assert_close(module.state_dict(), before)


def test_noise_is_scaled_to_the_closed_form(rng, signs):
    rows = Rows(signs["x"].astype(np.float32), signs["y"], {}, np.arange(2000), np.arange(2000))
    unit_noise = audit.GaussianChannel(np.ones(1, bool), np.ones(1), np.zeros(1))
    found = Cost(TorchModel(sign_model()), rows, "accuracy", rng).spend(unit_noise, 0.1)
    assert found.sigma[0] == pytest.approx(1 / stats.norm.ppf(0.9), rel=0.03)


def test_a_users_module_loses_what_the_closed_form_says(signs):
    result = audit.run(data=signs, target="y", model=sign_model(), defense="gaussian:sigma=1")
    (loss,) = result.select("utility.accuracy_loss", defense="gaussian")
    assert loss.low < stats.norm.cdf(-1) < loss.high < loss.low + 0.03
    assert result.command is None


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.Linear(3, 2), "does not take inputs of shape"),
        (nn.Linear(1, 5), "a score for each of 2 classes"),
        (len, "answer for each row"),
        (3, "a torch module or a function"),
    ],
)
def test_a_module_that_does_not_fit_is_refused(signs, module, message):
    with pytest.raises(audit.InputError, match=message):
        audit.run(data=signs, target="y", model=module)


def test_no_split_is_invented_for_a_model_trained_elsewhere(signs):
    with pytest.raises(audit.InputError, match="holdout"):
        audit.run(data={"x": signs["x"], "y": signs["y"]}, target="y", model=sign_model())


def test_lenet_is_the_default_for_images_and_learns_digits():
    result = audit.run(data="mnist-10k")
    assert result.model.name == "lenet"
    assert result.select("utility.accuracy")[0].value > 0.96
