"""Print the codebooks of GGML's IQ encodings as C++, from the gguf package.

They are tables that were fitted to models, and follow from no formula. The build runs this.
"""

from gguf import quants

for name in ("IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S"):
    encoding = getattr(quants, name)
    encoding.init_grid()
    numbers = ", ".join(str(int(number)) for number in encoding.grid.flat)
    print(f"constexpr int8_t k{name}Codebook[] = {{{numbers}}};")
