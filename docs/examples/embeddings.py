"""Tensors on a chosen device: simulated embeddings, 24 of whose 384 dimensions hold topics."""

import torch

import sparseclust

device = "cuda" if torch.cuda.is_available() else "cpu"
generator = torch.Generator().manual_seed(0)
topics = torch.randint(6, (20_000,), generator=generator)
embeddings = torch.randn(20_000, 384, generator=generator)
embeddings[:, :24] += 1.5 * torch.randn(6, 24, generator=generator)[topics]
embeddings = embeddings.to(device)

model = sparseclust.LassoFuzzyCMeans(6, random_state=0).fit(embeddings)
memberships = model.predict_proba(embeddings[:100])
print(memberships.shape, memberships.dtype, memberships.device)
print(sparseclust.metrics.report(topics, model.labels_))

# As a module, the model is differentiable in its input.
module = model.to_torch().to(device)
batch = embeddings[:32].clone().requires_grad_()
module(batch).min(dim=1).values.mean().backward()
print(batch.grad.shape)

# The file opens anywhere, with NumPy alone.
sparseclust.save(model, "topics.npz")
print(sparseclust.load("topics.npz").predict(embeddings[:5].cpu().numpy()))
