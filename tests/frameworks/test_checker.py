"""The checkers on ports to JAX, Flax, TensorFlow and PyTorch."""

import numpy as np
import pytest

import relpos

pytestmark = pytest.mark.peers


@pytest.fixture(scope="module")
def jax():
    return pytest.importorskip("jax", reason="needs the frameworks extra")


@pytest.fixture(scope="module")
def tf():
    return pytest.importorskip("tensorflow", reason="needs the frameworks extra")


def rows(query, key, table, clip=True):
    k, offsets = len(table) // 2, np.arange(len(key)) - np.arange(len(query))[:, None]
    return (offsets.clip(-k, k) if clip else offsets) + k


def in_jax(jax, clip=True):
    def attention(query, key, value, a_k, a_v):
        jnp, index = jax.numpy, rows(query, key, a_k, clip)
        scores = query @ key.T + jnp.einsum("id,ijd->ij", query, jnp.take(a_k, index, axis=0))
        weights = jax.nn.softmax(scores / query.shape[1] ** 0.5)
        return weights @ value + jnp.einsum("ij,ijd->id", weights, jnp.take(a_v, index, axis=0))

    return attention


def in_tensorflow(tf, clip=True):
    def attention(query, key, value, a_k, a_v):
        index = rows(query, key, a_k, clip)
        scores = tf.matmul(query, key, transpose_b=True)
        scores += tf.einsum("id,ijd->ij", query, tf.gather(a_k, index))
        weights = tf.nn.softmax(scores / query.shape[1] ** 0.5)
        return weights @ value + tf.einsum("ij,ijd->id", weights, tf.gather(a_v, index))

    return attention


def test_no_clipping_is_named_where_it_gives_nan(jax):
    report = relpos.diagnose(in_jax(jax, clip=False))
    assert report.mistakes == ["unclipped"]
    assert "NaN" in str(report)


def test_no_clipping_is_named_in_tensorflows_words(tf):
    report = relpos.diagnose(in_tensorflow(tf, clip=False))
    assert report.mistakes == ["unclipped"]
    assert "is not in [0, 5)" in str(report)


def test_indexed_slices_are_read(tf):
    def forward(**inputs):
        tensors = {name: tf.constant(array) for name, array in inputs.items()}
        with tf.GradientTape() as tape:
            tape.watch(tensors)
            out = in_tensorflow(tf)(**tensors)
        return out, (tape, out, tensors)

    def backward(d_out, cache):
        tape, out, tensors = cache
        gradients = tape.gradient(out, tensors, tf.constant(d_out))
        assert isinstance(gradients["a_k"], tf.IndexedSlices)
        return gradients

    def gradients(query, key, value, a_k, a_v, d_out):
        return backward(d_out, forward(query=query, key=key, value=value, a_k=a_k, a_v=a_v)[1])

    report = relpos.diagnose(in_tensorflow(tf), gradients)
    assert report, report
    rng, names = np.random.default_rng(0), ["query", "key", "value", "a_k", "a_v"]
    assert relpos.gradcheck(forward, backward, {name: rng.normal(size=(3, 2)) for name in names})


def test_query_start_may_be_a_tensor(tf):
    arrays = np.random.default_rng(0).normal(size=(5, 3, 2))
    out, _ = relpos.forward(*arrays, query_start=tf.constant(1))
    np.testing.assert_array_equal(out, relpos.forward(*arrays, query_start=1)[0])


def test_a_flax_port_passes_with_few_sizes_to_compile(jax):
    nn = pytest.importorskip("flax.linen", reason="needs the frameworks extra")
    jnp, sizes = jax.numpy, {"forward": set(), "backward": set()}

    class Head(nn.Module):
        k: int

        @nn.compact
        def __call__(self, query, key, value):
            offsets = jnp.arange(len(key)) - jnp.arange(len(query))[:, None]
            index = jnp.clip(offsets, -self.k, self.k) + self.k
            a_k = nn.Embed(2 * self.k + 1, key.shape[1], name="a_k")(index)
            a_v = nn.Embed(2 * self.k + 1, value.shape[1], name="a_v")(index)
            scores = jnp.einsum("id,jd->ij", query, key) + jnp.einsum("id,ijd->ij", query, a_k)
            weights = nn.softmax(scores / jnp.sqrt(key.shape[1]))
            return weights @ value + jnp.einsum("ij,ijd->id", weights, a_v)

    def attention(query, key, value, a_k, a_v):
        sizes["forward"].add((query.shape, value.shape, a_k.shape))
        tables = {"a_k": {"embedding": a_k}, "a_v": {"embedding": a_v}}
        return Head(len(a_k) // 2).apply({"params": tables}, query, key, value)

    def gradients(*arrays):
        *inputs, d_out = map(jnp.asarray, arrays)
        sizes["backward"].add(tuple(array.shape for array in inputs))
        return jax.vjp(attention, *inputs)[1](d_out)

    report = relpos.diagnose(attention, gradients)
    assert report, report
    assert len(sizes["forward"]) <= 11  # nearly all the time goes on compiling each one
    assert len(sizes["backward"]) <= 6


def test_gradcheck_names_the_switch_for_float64(jax):
    def forward(x):
        return jax.vjp(jax.numpy.sin, x)

    def backward(d_out, pull_back):
        return {"x": pull_back(d_out)[0]}

    with pytest.raises(TypeError, match="jax_enable_x64"):
        relpos.gradcheck(forward, backward, {"x": [1.0, 2.0]})
    jax.config.update("jax_enable_x64", True)
    try:
        assert relpos.gradcheck(forward, backward, {"x": [1.0, 2.0]})
    finally:
        jax.config.update("jax_enable_x64", False)


def test_a_module_that_takes_x_is_sent_to_the_adapter():
    torch = pytest.importorskip("torch", reason="needs the peers extra")

    class Attention(torch.nn.Module):
        def forward(self, x, mask=None):
            return x

    assert "porting.md#checking-a-module" in str(relpos.diagnose_layer(Attention()))
