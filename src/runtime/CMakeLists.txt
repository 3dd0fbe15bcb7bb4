canter_layer(runtime COMMON runtime/thread_pool.h)

target_link_libraries(canter_runtime PUBLIC Threads::Threads)
target_link_libraries(canter_runtime PUBLIC ${CMAKE_DL_LIBS})

# The plugin loads this on first use, from its own folder. Debian has Gloo as a shared library only.
if(Gloo_FOUND)
  add_library(canter_gloo MODULE gloo/main.cc)
  target_include_directories(canter_gloo SYSTEM PRIVATE ${GLOO_INCLUDE_DIR})
  target_link_libraries(canter_gloo PRIVATE ${GLOO_LIBRARY} Threads::Threads)
  set_target_properties(canter_gloo PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()
