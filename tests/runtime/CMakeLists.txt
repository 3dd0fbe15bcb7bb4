canter_test(runtime USES runtime)

if(TARGET canter_gloo)
  add_dependencies(runtime_test canter_gloo)
  target_compile_definitions(runtime_test PRIVATE CANTER_GLOO_ADAPTER="$<TARGET_FILE:canter_gloo>")
endif()
