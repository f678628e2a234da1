# Bytes gain little from AVX-512, so its tiers use the avx2 kernels.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cpp)
target_sources(dunnock_portable PRIVATE ${kernels})
if(TARGET dunnock_avx2)
    target_sources(dunnock_avx2 PRIVATE ${kernels})
endif()
