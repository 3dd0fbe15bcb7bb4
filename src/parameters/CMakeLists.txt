canter_layer(parameters COMMON parameters/parameter.h)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(canter_parameters PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
