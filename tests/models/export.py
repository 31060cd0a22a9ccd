"""Export the small network on which the cookbook is tested. Needs PyTorch 2.10; the result is kept beside this file."""

from pathlib import Path

import torch
from torch import nn


class Network(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.stem = nn.Conv2d(3, width, 3, padding=1)
        self.pool = nn.MaxPool2d(9, stride=1, padding=4)
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.gate = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.head = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 4))

    def forward(self, image):
        image = torch.fake_quantize_per_tensor_affine(image, 0.08, 128, 0, 255)
        x = self.pool(nn.functional.hardswish(self.stem(image)))
        last = x.permute(0, 2, 3, 1)
        x = (torch.tanh(last) * 0.5 + torch.relu(last)).permute(0, 3, 1, 2)
        tokens = self.norm(x.flatten(2).transpose(1, 2))
        attention = (self.query(tokens) @ self.key(tokens).transpose(1, 2)).softmax(-1)
        return self.head((attention @ self.value(tokens) * self.gate(tokens)).mean(1))


if __name__ == "__main__":
    torch.manual_seed(0)
    network = Network().eval()
    for parameter in network.parameters():
        nn.init.normal_(parameter, std=0.4)
    path = Path(__file__).with_name("network.onnx")
    options = {"input_names": ["image"], "dynamic_axes": {"image": {0: "batch"}}, "opset_version": 17, "dynamo": False}
    torch.onnx.export(network, (torch.randn(2, 3, 12, 12),), path, **options)
