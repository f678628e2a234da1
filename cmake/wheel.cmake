# Adds the `dunnock` command to the wheel. The module needs none of the command's libraries, so it is built without them.
find_package(CLI11 QUIET)
find_package(fmt QUIET)
find_package(nlohmann_json QUIET)
find_package(PNG QUIET)
find_package(JPEG QUIET)
find_path(EXIF_INCLUDE_DIR libexif/exif-data.h)

if(CLI11_FOUND AND fmt_FOUND AND nlohmann_json_FOUND AND PNG_FOUND AND JPEG_FOUND AND EXIF_INCLUDE_DIR)
    add_subdirectory(benchmark EXCLUDE_FROM_ALL)
    add_subdirectory(tools/cli)
    install(TARGETS dunnock_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
    # pip hides a build's warnings, so the command itself says what is missing.
    install(PROGRAMS tools/cli/not_built.py RENAME dunnock DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
