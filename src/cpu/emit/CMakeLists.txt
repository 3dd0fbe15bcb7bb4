canter_layer(cpu/emit USES cpu/machine cpu/vir)

# Debian's AsmJit is not position-independent, so a shared library can hold it only if it exports none of it.
target_link_options(canter_cpu_emit INTERFACE LINKER:--exclude-libs=libasmjit.a)
