"""Our two models in eager PyTorch, starting from copies of their parameters."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_attention import gather_form

from relpos.nn.config import Config
from relpos.nn.parameter import parameters
from relpos.studies.translation.translator import PAD, START


class Twin:
    def __init__(self, model: object, config: Config) -> None:
        self.config = config
        self.p = {
            n: torch.tensor(p.value, requires_grad=True) for n, p in parameters(model).items()
        }

    def character_loss(self, tokens: Tensor, answers: Tensor) -> Tensor:
        x = self.stack("encoder", tokens % len(self.p["embedding.weight"]), None)  # -1 is hidden
        return F.cross_entropy(self.linear("head", x[answers >= 0]), answers[answers >= 0])

    def translation_loss(self, source: Tensor, target: Tensor) -> Tensor:
        dtype = self.p["embedding.weight"].dtype
        padding = torch.where(source == PAD, -torch.inf, 0.0)[:, None].to(dtype)
        padding = padding.repeat_interleave(self.config.heads, 0)
        future = torch.full((target.shape[1],) * 2, -torch.inf, dtype=dtype).triu(1)
        memory = self.stack("encoder", source, padding)
        x = self.stack(
            "decoder", F.pad(target[:, :-1], (1, 0), value=START), future, (memory, padding)
        )
        logits = F.linear(x[target != PAD], self.p["embedding.weight"])
        return F.cross_entropy(logits, target[target != PAD], label_smoothing=0.1)

    def stack(
        self,
        name: str,
        tokens: Tensor,
        bias: Tensor | None,
        memory: tuple[Tensor, Tensor] | None = None,
    ) -> Tensor:
        x = F.embedding(tokens, self.p["embedding.weight"]) * self.config.width**0.5
        for block in (f"{name}.blocks.{i}" for i in range(self.config.layers)):
            normal = self.norm(f"{block}.attention_norm", x)
            x = x + self.attention(f"{block}.attention", normal, normal, bias)
            if memory:
                normal = self.norm(f"{block}.cross_norm", x)
                x = x + self.attention(f"{block}.cross", normal, *memory)
            normal = self.norm(f"{block}.feed_forward_norm", x)
            inner = self.linear(f"{block}.feed_forward.up", normal).relu()
            x = x + self.linear(f"{block}.feed_forward.down", inner)
        return self.norm(f"{name}.norm", x)

    def attention(self, name: str, x: Tensor, source: Tensor, bias: Tensor | None) -> Tensor:
        heads = self.config.heads
        query, key, value = (
            self.linear(f"{name}.{part}", given).unflatten(-1, (heads, -1)).transpose(1, 2)
            for part, given in [("query", x), ("key", source), ("value", source)]
        )
        if f"{name}.positions.tables.a_k" in self.p:
            tables = self.p[f"{name}.positions.tables.a_k"], self.p[f"{name}.positions.tables.a_v"]
            out = gather_form(
                query.flatten(0, 1), key.flatten(0, 1), value.flatten(0, 1), *tables, bias
            )
        else:
            mask = None if bias is None else bias.unflatten(0, (-1, heads))
            out = F.scaled_dot_product_attention(query, key, value, mask)
        return self.linear(f"{name}.out", out.reshape(query.shape).transpose(1, 2).flatten(2))

    def linear(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.p[f"{name}.weight"].T, self.p[f"{name}.bias"])

    def norm(self, name: str, x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], self.p[f"{name}.gain"], self.p[f"{name}.bias"])
