"""PIX: crop, flip, rotate, recolour and blur 16 images, and score each by SSIM."""

import dm_pix as pix
import jax

from layers import Array, Inputs, Tree, Workload


def augment(key: Array, image: Array) -> Tree:
    crop, flip, turn, hue, contrast = jax.random.split(key, 5)
    original = pix.random_crop(crop, image, (96, 96, 3))
    x = pix.random_flip_left_right(flip, original)
    x = pix.rotate(x, jax.random.uniform(turn, minval=-0.3, maxval=0.3), mode="nearest")
    x = pix.random_hue(hue, x, 0.1)
    x = pix.random_contrast(contrast, x, 0.8, 1.2)
    x = pix.gaussian_blur(x, sigma=1.0, kernel_size=5)
    return x, pix.ssim(original, x)


def build() -> Workload:
    images = 0.5 + Inputs(110).noise(16, 128, 128, 3, std=0.25)
    return jax.vmap(augment), (jax.random.split(jax.random.PRNGKey(0), 16), images)
