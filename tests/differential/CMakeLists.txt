canter_test(differential)

# A fuzzer uses all but the tests themselves.
get_target_property(sources differential_test SOURCES)
set(tests ${sources})
list(FILTER tests INCLUDE REGEX _test.cc$)
list(REMOVE_ITEM sources ${tests})
set_property(TARGET differential_test PROPERTY SOURCES ${tests})
add_library(differential_programs STATIC ${sources})
target_link_libraries(differential_programs PUBLIC canter::api)
target_compile_options(differential_programs PRIVATE -O0)
target_link_libraries(differential_test PRIVATE differential_programs)
# Making and comparing large arrays takes as long here as running the programs.
set_source_files_properties(data.cc compare.cc PROPERTIES COMPILE_OPTIONS -O1)
