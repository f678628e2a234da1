file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cpp)
target_sources(dunnock_portable PRIVATE ${kernels})
if(TARGET dunnock_avx2)
    target_sources(dunnock_avx2 PRIVATE ${kernels})
    # The kernels on bytes are bound by shuffles and scattered loads, which gain little from wider vectors.
    target_sources(dunnock_avx512 PRIVATE kernels/floats.cpp)
endif()
