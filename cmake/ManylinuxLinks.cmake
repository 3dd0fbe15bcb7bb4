# How the modules of a manylinux wheel are linked, so that they load on old systems. See also manylinux.cmake.
target_link_options(canter_plugin PRIVATE -static-libstdc++)
target_link_options(canter_python PRIVATE -static-libstdc++)

# The adapter for Gloo keeps the system's libstdc++, since it catches Gloo's exceptions.
target_sources(canter_gloo PRIVATE ${CMAKE_CURRENT_LIST_DIR}/older_libstdcxx.cc)

# Gloo is optional, but auditwheel takes a library that any module needs for one that the whole wheel needs. So the
# adapter names Gloo as a filter's library, which the loader opens with it all the same. Opening Gloo with dlopen would
# have to make its symbols global, where they could displace those of the copy in PyTorch.
set_property(TARGET canter_gloo PROPERTY LINK_LIBRARIES Threads::Threads)
target_link_options(canter_gloo PRIVATE LINKER:--filter=libgloo.so.0)
