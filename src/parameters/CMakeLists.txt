canter_layer(parameters COMMON parameters/formats.h parameters/tensor_metadata.h)
target_link_libraries(canter_parameters PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)

# The codebooks of GGML's IQ encodings come from the gguf package. Without it, those encodings cannot be decoded.
set(python python3)
if(Python_EXECUTABLE)
  set(python ${Python_EXECUTABLE})
endif()
execute_process(COMMAND ${python} ${PROJECT_SOURCE_DIR}/scripts/write_codebooks.py
                OUTPUT_VARIABLE codebooks RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(STATUS "${python} has no gguf package, so IQ1, IQ2 and IQ3 weights cannot be decoded")
else()
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/codebooks.inc CONTENT "${codebooks}" @ONLY)
  set_source_files_properties(codebook_blocks.cc PROPERTIES COMPILE_DEFINITIONS CANTER_HAS_CODEBOOKS
                              INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR} SKIP_PRECOMPILE_HEADERS ON)
  execute_process(COMMAND ${python} -c "import gguf; print(gguf.__path__[0], end='')" OUTPUT_VARIABLE folder)
  set_property(GLOBAL PROPERTY CANTER_GGUF_FOLDER ${folder})
endif()
