"""NumPyro's NUTS on the session equation, sampling every weight, hyperparameter and learner effect."""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.diagnostics import effective_sample_size

problem = dict(np.load(sys.argv[1]))
term, frequencies = problem["term"], problem["frequencies"]
terms, learners, blocks = term.max() + 1, problem["learner"].max() + 1, problem["block"].max() + 1


def normal(name, *shape):
    return numpyro.sample(name, dist.Normal().expand(shape).to_event())


def model():
    amplitude, length = (problem["usual"] * jnp.exp(problem["hyper_sds"] * normal("hypers", terms, 2))).T
    density = (1 + (frequencies * length[term]) ** 2 / 5) ** -3.0
    sds = amplitude[term] * jnp.sqrt(density / jax.ops.segment_sum(density, term, terms)[term])
    weights = numpyro.deterministic("weights", sds * normal("white", len(term)))
    shapes = problem["shape_sds"] * normal("shapes", 2)
    spread = numpyro.deterministic("spread", jnp.exp(shapes[0]))
    persistence = numpyro.deterministic("persistence", problem["highest"] * jax.nn.sigmoid(2 + shapes[1]))
    shocks = normal("shocks", blocks, learners)
    effects = [shocks[0]]
    for shock in shocks[1:]:
        effects.append(persistence * effects[-1] + jnp.sqrt(1 - persistence**2) * shock)
    effect = spread * jnp.stack(effects)[problem["block"], problem["learner"]]
    log_odds = (problem["waves"] @ weights)[problem["bins"]].sum(axis=1) + effect
    numpyro.sample("came", dist.Bernoulli(logits=log_odds), obs=problem["came"])


started = time.process_time()
sampler = numpyro.infer.MCMC(numpyro.infer.NUTS(model), num_warmup=1000, num_samples=1000, progress_bar=False)
sampler.run(jax.random.key(0), extra_fields=["diverging"])
draws = {name: np.asarray(sampler.get_samples()[name]) for name in ("weights", "spread", "persistence")}
np.savez(
    sys.argv[2],
    **draws,
    seconds=time.process_time() - started,
    divergences=sampler.get_extra_fields()["diverging"].sum(),
    fewest_effective=min(effective_sample_size(values[None]).min() for values in draws.values()),
)
