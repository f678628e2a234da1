find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The built-in graphs, the seeded weights and the timing, which tests and the `dunnock` command use too.
file(GLOB model_sources CONFIGURE_DEPENDS models/*.cpp timing/*.cpp)
add_library(dunnock_bench_models STATIC ${model_sources})
target_include_directories(dunnock_bench_models PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(dunnock_bench_models PUBLIC dunnock_internal fmt::fmt)

add_executable(benchdunnock benchdunnock.cpp report.cpp settings.cpp)
target_link_libraries(benchdunnock PRIVATE dunnock_bench_models CLI11::CLI11 nlohmann_json::nlohmann_json)
