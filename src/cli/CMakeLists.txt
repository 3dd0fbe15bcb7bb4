canter_layer(cli USES stablehlo hlo translate runtime parameters cpu/machine cpu/vir cpu/kernels cpu/program cpu/execute api
                      workbench COMMON cli/commands.h cli/inputs.h cli/progress.h cli/explain/report.h)
target_link_libraries(canter_cli PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(grammar.cc PROPERTIES COMPILE_DEFINITIONS CANTER_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and CLI11 and nlohmann-json are slow to optimize.
target_compile_options(canter_cli PRIVATE $<$<CONFIG:Release>:-O1>)

# The report's page, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS explain/report.html)
file(READ explain/report.html page)
file(CONFIGURE OUTPUT generated/report_page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)
target_include_directories(canter_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_executable(canter main.cc)
target_link_libraries(canter PRIVATE canter::cli)
