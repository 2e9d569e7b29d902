"""A small network, and the function that trains it."""

import torch
from torch import nn

MEAN, DEVIATION = 0.3, 0.4


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten())
        self.head = nn.Linear(8 * 3 * 3, 2)

    def forward(self, x):
        return self.head(self.features(x))


def train(x, y, seed=0):
    """`x` is normalised, (rows, 1, 8, 8), and `y` numbers the classes."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        net = Net()
    optimizer = torch.optim.Adam(net.parameters(), 0.02)
    for _ in range(60):
        optimizer.zero_grad()
        nn.functional.cross_entropy(net(torch.tensor(x)), torch.tensor(y)).backward()
        optimizer.step()
    return net
