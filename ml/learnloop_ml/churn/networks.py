"""The three recurrent networks of the ladder (Yang, Shi, Jie and Han 2018).

They share no parameter, but they are stacked and trained in one compiled program: branch 0 is the plain LSTM, branch 1
the LSTM with an embedding, and the rest are the parallel LSTMs, one per type, behind an embedding of their own.
"""

from dataclasses import dataclass
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

from learnloop_ml.churn.sequences import BATCH_SIZE

EMBEDDING_SIZE = 32
LEARNING_RATE = 0.01
TYPE_LOSS_WEIGHT = 0.1
_OPTIMISER = optax.chain(optax.scale_by_adam(), optax.add_decayed_weights(0.1))


class Networks(eqx.Module):
    embedding: jax.Array
    embedding_bias: jax.Array
    from_input: jax.Array
    from_state: jax.Array
    gate_bias: jax.Array
    typing_vector: jax.Array
    readout: jax.Array
    readout_bias: jax.Array

    @classmethod
    def start(cls, inputs: int, types: int, width: int, base_log_odds: float, rng: np.random.Generator) -> Self:
        """Drawn in NumPy, because JAX compiles a program for every shape that it draws."""

        def draw(*shape: int) -> np.ndarray:
            return rng.normal(size=shape) / np.sqrt(shape[-2])

        branches, forget_at_first = 2 + types, np.repeat([0, 1, 0, 0], width)
        arrays = [
            draw(2, inputs, EMBEDDING_SIZE),
            np.zeros((2, 1, 1, EMBEDDING_SIZE)),
            draw(branches, max(inputs, EMBEDDING_SIZE), 4 * width),
            draw(branches, width, 4 * width),
            np.tile(forget_at_first, (branches, 1, 1)),
            draw(width, 1)[:, 0],
            draw(width, 3).T / 4,
            np.full((3, 1, 1), base_log_odds),
        ]
        return cls(*(jax.device_put(array.astype(np.float32)) for array in arrays))

    def __call__(self, days: jax.Array) -> tuple[jax.Array, jax.Array]:
        """From (day, learner, input): log-odds (network, day, learner) and log attention (type, day, learner)."""
        branches, width, _ = self.from_state.shape
        embedded = jax.nn.relu(jnp.einsum("dli,eio->edlo", days, self.embedding) + self.embedding_bias)
        plain = jnp.einsum("dli,ig->dlg", days, self.from_input[0, : days.shape[-1]])
        per_branch = jnp.concatenate([embedded[:1], jnp.broadcast_to(embedded[1], (branches - 2, *embedded.shape[1:]))])
        others = jnp.einsum("bdli,big->dblg", per_branch, self.from_input[1:, :EMBEDDING_SIZE])

        def step(carry: tuple[jax.Array, jax.Array], drive: jax.Array) -> tuple[tuple[jax.Array, jax.Array], jax.Array]:
            state, memory = carry
            admit, keep, candidate, show = jnp.split(drive + state @ self.from_state + self.gate_bias, 4, axis=-1)
            memory = jax.nn.sigmoid(keep) * memory + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
            state = jax.nn.sigmoid(show) * jnp.tanh(memory)
            return (state, memory), state

        blank = jnp.zeros((branches, days.shape[1], width))
        _, states = jax.lax.scan(step, (blank, blank), jnp.concatenate([plain[:, None], others], axis=1))
        states = states.swapaxes(0, 1)
        log_attention = jax.nn.log_softmax(states[2:] @ self.typing_vector, axis=0)
        merged = (jnp.exp(log_attention)[..., None] * states[2:]).sum(axis=0, keepdims=True)
        log_odds = (jnp.concatenate([states[:2], merged]) * self.readout[:, None, None]).sum(-1) + self.readout_bias
        return log_odds, log_attention


@jax.jit
def _train_step(
    networks: Networks, state: optax.OptState, rate: float, days: jax.Array, churned: jax.Array, types: jax.Array
) -> tuple[Networks, optax.OptState]:
    def loss(networks: Networks) -> jax.Array:
        log_odds, log_attention = networks(days)
        churn = optax.sigmoid_binary_cross_entropy(log_odds, churned).mean(axis=(1, 2)).sum()
        return churn - TYPE_LOSS_WEIGHT * (types.T[:, None] * log_attention).sum(axis=0).mean()

    updates, state = _OPTIMISER.update(jax.grad(loss)(networks), state, networks)
    return jax.tree.map(lambda value, update: value - rate * update, networks, updates), state


_forward = jax.jit(Networks.__call__)


@dataclass(frozen=True)
class Trained:
    networks: Networks

    @classmethod
    def fit(cls, days: np.ndarray, churned: np.ndarray, types: np.ndarray, width: int, steps: int, seed: int) -> Self:
        """`days` is (day, learner, input) and `types` (learner, type). Every day's output is trained on the outcome."""
        rng, learners = np.random.default_rng(seed), len(churned)
        base_log_odds = np.log((churned.sum() + 1) / (learners - churned.sum() + 1))
        networks = Networks.start(days.shape[-1], types.shape[1], width, base_log_odds, rng)
        state = jax.jit(_OPTIMISER.init)(networks)
        order = np.concatenate([rng.permutation(learners) for _ in range(steps * BATCH_SIZE // learners + 1)])
        churned, types = churned.astype(np.float32), types.astype(np.float32)
        for step, batch in enumerate(order[: steps * BATCH_SIZE].reshape(steps, BATCH_SIZE)):
            rate = LEARNING_RATE * (1 - step / steps)
            networks, state = _train_step(networks, state, rate, days[:, batch], churned[batch], types[batch])
        return cls(jax.device_get(networks))

    def __call__(self, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Log-odds (network, day, learner) and attention (type, day, learner), in batches of one compiled shape."""
        learners, networks = days.shape[1], jax.device_put(self.networks)
        padded = np.pad(days, [(0, 0), (0, -learners % BATCH_SIZE), (0, 0)])
        parts = [_forward(networks, batch) for batch in np.split(padded, padded.shape[1] // BATCH_SIZE, axis=1)]
        log_odds, log_attention = (np.concatenate(part, axis=-1)[..., :learners] for part in zip(*parts, strict=True))
        return log_odds, np.exp(log_attention)
