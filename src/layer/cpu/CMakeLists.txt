add_custom_target(dunnock_kernels)

# The kernels are compiled once for each instruction set, each time into a namespace of that name.
function(dunnock_add_cpu_tier tier)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS")
    add_library(dunnock_${tier} OBJECT ${arg_SOURCES})
    target_include_directories(dunnock_${tier} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(dunnock_${tier} PRIVATE DUNNOCK_TIER=${tier})
    if(DUNNOCK_SANITIZE)
        target_compile_definitions(dunnock_${tier} PRIVATE DUNNOCK_SANITIZED)
    endif()
    # gcc 12's own AVX-512 headers trip its warnings about uninitialised values.
    target_compile_options(dunnock_${tier} PRIVATE ${arg_FLAGS} -ffp-contract=fast
                           $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
    target_sources(dunnock PRIVATE $<TARGET_OBJECTS:dunnock_${tier}>)
    add_dependencies(dunnock_kernels dunnock_${tier})
endfunction()

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cpp)
list(FILTER kernels EXCLUDE REGEX "bf16")
dunnock_add_cpu_tier(portable SOURCES ${kernels})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    # With generic tuning gcc spills integers to vector registers, which takes slots from the arithmetic on any processor.
    set(avx2 -mavx2 -mfma -mf16c $<$<CXX_COMPILER_ID:GNU>:-mtune=znver3>)
    set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
    dunnock_add_cpu_tier(avx2 SOURCES ${kernels} FLAGS ${avx2})
    dunnock_add_cpu_tier(avx2_vnni SOURCES kernels/gemm_int8.cpp FLAGS ${avx2} -mavxvnni)
    dunnock_add_cpu_tier(avx512 SOURCES ${kernels} FLAGS ${avx512})
    dunnock_add_cpu_tier(avx512_vnni SOURCES kernels/gemm_int8.cpp FLAGS ${avx512} -mavx512vnni)
    dunnock_add_cpu_tier(avx512_bf16 SOURCES kernels/gemm_bf16.cpp FLAGS ${avx512} -mavx512bf16)
endif()
