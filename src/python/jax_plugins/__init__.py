"""The package in which JAX looks for plugins. Those of other projects stay in it.

`import jax` runs this, and no other code of a plugin until a backend is needed. But
`jax.default_device("canter")` may come first, and JAX checks that name against a fixed list.
"""

import pkgutil
import sys
from typing import Any

__path__ = pkgutil.extend_path(__path__, __name__)

_setting: Any = getattr(sys.modules.get("jax._src.config"), "default_device", None)
if _check := getattr(_setting, "_parser", None):
    _setting._parser = lambda x: x if x == "canter" else _check(x)
