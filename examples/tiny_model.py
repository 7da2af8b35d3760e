"""Trains a tiny language model on packed text, and samples from it until the end marker.

    python examples/tiny_model.py names.txt

The file has one document on each line. It needs PyTorch, and no GPU.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader

import tokmill

CONTEXT = 32
LONGEST_SAMPLE = 200


class TinyModel(nn.Module):
    def __init__(self, vocab_size: int, width: int = 64) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, width)
        self.memory = nn.GRU(width, width, batch_first=True)
        self.head = nn.Linear(width, vocab_size)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.head(self.memory(self.embedding(ids))[0])


def train(model: TinyModel, shards: tokmill.Shards, steps: int) -> None:
    loader = DataLoader(shards.windows(CONTEXT, stride=CONTEXT // 2), batch_size=32, shuffle=True)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    batches = itertools.chain.from_iterable(itertools.repeat(loader, steps))
    for step, (inputs, targets) in zip(range(1, steps + 1), batches, strict=False):
        loss = nn.functional.cross_entropy(model(inputs).flatten(0, 1), targets.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step == 1 or step % 50 == 0:
            print(f"step {step}: loss {loss.item():.2f}")


@torch.no_grad()
def sample(model: TinyModel, tok: tokmill.Tokenizer) -> str:
    """In the shards each document follows the end marker of the one before, so that marker is the prompt."""
    ids = [tok.eos_id]
    while len(ids) < LONGEST_SAMPLE:
        ids.append(torch.multinomial(model(torch.tensor([ids[-CONTEXT:]]))[0, -1].softmax(-1), 1).item())
        if ids[-1] == tok.eos_id:
            break
    return tok.decode(ids, skip_special=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--steps", type=int, default=300)
    options = parser.parse_args(arguments)
    torch.manual_seed(0)
    tok = tokmill.train(texts=options.file.read_text("utf-8-sig").splitlines(), model="char")
    model = TinyModel(len(tok))
    with tempfile.TemporaryDirectory() as folder:
        tokmill.pack(options.file, tok, folder, separator="\n", shuffle=0)
        train(model, tokmill.Shards(folder), options.steps)
    for _ in range(10):
        print(sample(model, tok))


if __name__ == "__main__":
    main()
